#include "cli/shell/line_editor.h"

#include <editline/readline.h>

#include <clocale>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/libraries/shared_library.h"
#include "base/settings.h"
#include "platform/install.h"

namespace lakana::cli {
namespace {

// Debian numbers the library differently from everyone else. Its name is in two pieces because
// `make dist` bundles every library whose whole name is in the source.
SharedLibrary OpenLibedit() {
  constexpr const char* kHint = "install libedit, or give `lakana sql` its query as an argument";
  try {
    return {"libedit.so.0", "libedit", kHint};
  } catch (const Error&) {
    return {std::string("libedit.so") + ".2", "libedit", kHint};
  }
}

// The libedit of the portable build can't read the machine's descriptions of terminals, so it comes
// with that of an xterm. Today's terminals all understand what a line editor uses of it.
void UseBundledTerminalType() {
  const std::filesystem::path folder = OwnFiles() / "terminfo";
  if (!std::filesystem::is_directory(folder) ||
      EnvironmentVariable("TERM").value_or("dumb") == "dumb")
    return;
  ::setenv("TERMINFO", folder.c_str(), /*replace=*/1);
  ::setenv("TERM", "xterm", /*replace=*/1);
}

struct Libedit {
  Libedit() {
    const SharedLibrary library = OpenLibedit();
    library.Load("readline", read);
    library.Load("using_history", start_history);
    library.Load("stifle_history", limit_history);
    library.Load("add_history", add_history);
    library.Load("read_history", read_history);
    library.Load("write_history", write_history);
    library.Load("rl_completion_entry_function", completer);
    library.Load("rl_basic_word_break_characters", word_breaks);
    library.Load("rl_completion_append_character", after_completion);
    library.Load("rl_line_buffer", line);
  }

  decltype(&::readline) read;
  decltype(&::using_history) start_history;
  decltype(&::stifle_history) limit_history;
  decltype(&::add_history) add_history;
  decltype(&::read_history) read_history;
  decltype(&::write_history) write_history;
  decltype(&::rl_completion_entry_function) completer;
  const char** word_breaks;
  int* after_completion;
  char** line;
  LineEditor::Completer complete;
};

Libedit& Edit() {
  static Libedit edit;
  return edit;
}

// libedit calls it until it returns null, first with a `state` of 0, and frees what it returns.
char* NextCompletion(const char* word, int state) {
  static std::vector<std::string> found;
  if (state == 0) found = Edit().complete(word, *Edit().line != nullptr ? *Edit().line : "");
  return state < std::ssize(found) ? ::strdup(found[state].c_str()) : nullptr;
}

}  // namespace

LineEditor::LineEditor(std::filesystem::path history_file, Completer complete)
    : history_file_(std::move(history_file)) {
  constexpr int kMostRemembered = 1000;
  // Queries are UTF-8, and in the C locale libedit would drop every other character.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  UseBundledTerminalType();
  Libedit& edit = Edit();
  edit.complete = std::move(complete);
  *edit.completer = NextCompletion;
  *edit.word_breaks = " \t\n'(),;=<>+*/|";
  *edit.after_completion = 0;
  edit.start_history();
  edit.limit_history(kMostRemembered);
  if (!history_file_.empty()) edit.read_history(history_file_.c_str());
}

std::optional<std::string> LineEditor::Read(const char* prompt) const {
  const std::unique_ptr<char, decltype(&std::free)> line(Edit().read(prompt), std::free);
  return line ? std::optional<std::string>(line.get()) : std::nullopt;
}

void LineEditor::Remember(const std::string& statement) const {
  Edit().add_history(statement.c_str());
  if (!history_file_.empty()) Edit().write_history(history_file_.c_str());
}

}  // namespace lakana::cli
