#include "cli/shell/shell.h"

#include <map>
#include <set>

#include <fmt/format.h>

#include "api/messages/queries.h"
#include "api/messages/tables.h"
#include "base/formats/units.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/shell/line_editor.h"
#include "cli/signals.h"
#include "cli/statement.h"
#include "engine/macros/macro_reader.h"
#include "engine/sql/tokens.h"
#include "engine/sql/typed_names.h"

namespace lakana::cli {
namespace {

constexpr const char* kShellHelp =
    "End a query with `;`. Tab completes tables and columns, and Ctrl-C cancels.\n"
    "`SHOW TABLES;` lists the tables, and `DESCRIBE name;` a table's columns. Ctrl-D or `exit` "
    "leaves.";

// While it lives, Ctrl-C cancels the session's calls and leaves the shell running.
class Interruptible {
 public:
  explicit Interruptible(Session& session) : session_(session), cancel_(&session.interrupt()) {
    session_.InterruptCallsWith(&cancel_);
    DivertCtrlC(&cancel_);
  }
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible() {
    DivertCtrlC(nullptr);
    session_.InterruptCallsWith(nullptr);
  }

  bool Cancelled() const { return cancel_.Cancelled(); }

 private:
  Session& session_;
  Cancellation cancel_;
};

// Queries may hold values, so the file is in a folder that only its owner can open.
fs::path HistoryFile() {
  const auto state = EnvironmentVariable("XDG_STATE_HOME");
  const auto home = EnvironmentVariable("HOME");
  if (!state && !home) return {};
  const fs::path folder =
      (state ? fs::path(*state) : fs::path(*home) / ".local/state") / "lakana/shell";
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (!failure) fs::permissions(folder, fs::perms::owner_all, failure);
  return failure ? fs::path() : folder / "history";
}

// Offers the tables, and the columns of those that the statement names.
std::vector<std::string> CompleteName(Session& session, const std::string& word,
                                      const std::string& statement) {
  std::set<std::string> offered;
  const std::string qualifier = word.substr(0, word.rfind('.') + 1);
  const std::string text = FoldName(ReplaceAll(statement, "\"", ""));
  try {
    for (const api::TableSummary& table : session.Call(api::kTablesList)) {
      offered.insert(engine::TableAsTyped(table.name));
      if (text.find(FoldName(table.name)) == kNoPosition) continue;
      for (const auto found = session.Call(api::kTablesGet, {table.name});
           const auto& column : found.columns) {
        if (FoldName(qualifier + column.name) != FoldName(table.name))
          offered.insert(qualifier + engine::AsTyped(column.name));
      }
    }
  } catch (const Error& error) {
    LogDebug(error.message);  // The query itself will say what is wrong.
  }
  std::erase_if(offered, [&](const std::string& name) { return !engine::Completes(name, word); });
  return {offered.begin(), offered.end()};
}

// Whether the text ends in a semicolon that is in no quotes and no comment.
bool EndsStatement(const std::string& text) {
  try {
    const engine::TokenizedSql sql = engine::Tokenize(text);
    return sql.Is(sql.tokens.size() - 1, ";");
  } catch (const Error&) {
    return false;  // A quote or a comment is still open.
  }
}

void RunStatements(Session& session, const std::string& text) {
  const Interruptible interruptible(session);
  try {
    for (const auto& [begin, end] : engine::SplitStatements(text)) {
      const SteadyClock::time_point start = SteadyClock::now();
      ShowStatement(session, {text.substr(begin, end - begin)});
      Say("Took " +
          FormatElapsed(std::chrono::duration_cast<Millis>(SteadyClock::now() - start).count()));
    }
  } catch (const Error& error) {
    interruptible.Cancelled() ? Say("\nCancelled") : SayError(error);
  }
}

}  // namespace

int RunShell(Session& session) {
  std::string typed;
  const LineEditor editor(HistoryFile(), [&](const std::string& word, const std::string& line) {
    return CompleteName(session, word, typed + line);
  });
  // This fails at once if the instance can't be reached, and starts the engine.
  WithScope(session, {"SELECT 1"}, [&] { return session.Call(api::kQueriesPreview); });
  Say(kShellHelp);
  const std::string prompt = EscapeControls(session.Environment()) + "> ";
  const std::string more = std::string(DisplayWidth(prompt) - 2, '.') + "> ";
  while (true) {
    std::optional<std::string> line;
    {
      const Interruptible interruptible(session);
      line = editor.Read(typed.empty() ? prompt.c_str() : more.c_str());
      session.interrupt().Check();
      if (!line) Say("");
      if (interruptible.Cancelled()) {
        typed.clear();
        continue;
      }
    }
    if (!line) return 0;
    const std::string word = typed.empty() ? AsciiLower(ReplaceAll(Trim(*line), ";", "")) : "more";
    if (word == "exit" || word == "quit" || word == "\\q" || word == ".quit" || word == ".exit")
      return 0;
    if (word == "help") Say(kShellHelp);
    if (word.empty() || word == "help") continue;
    typed += *line + "\n";
    if (!EndsStatement(typed)) continue;
    editor.Remember(std::string(Trim(typed)));
    RunStatements(session, std::exchange(typed, ""));
  }
}

}  // namespace lakana::cli
