#include <fmt/format.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/completion.h"
#include "cli/output.h"
#include "cli/session.h"

namespace lakana::cli {
namespace {

constexpr std::string_view kBash = R"sh(_lakana() {
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _lakana lakana
)sh";

constexpr std::string_view kZsh = R"sh(#compdef lakana
_lakana() {
  local -a found
  found=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -- $found; else _files; fi
}
if [[ $funcstack[1] == _lakana ]]; then _lakana "$@"; else compdef _lakana lakana; fi
)sh";

constexpr std::string_view kFish = R"sh(function __lakana_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l found ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c lakana -f -a '(__lakana_complete)'
)sh";

int PrintScript(Session& session) {
  const std::string shell = session.Text("shell");
  if (shell != "bash" && shell != "zsh" && shell != "fish") {
    throw Error(ErrorKind::kUsage, fmt::format("there is no completion for `{}`", shell),
                "the shells are bash, zsh and fish");
  }
  Print(shell == "bash" ? kBash : (shell == "zsh" ? kZsh : kFish));
  return 0;
}

std::vector<std::string> ValuesOf(const Option& option) {
  return option.value_name.find('|') == std::string::npos ? std::vector<std::string>()
                                                          : Split(option.value_name, '|');
}

std::vector<std::string> Candidates(const std::vector<std::string>& words) {
  std::string path;
  std::vector<Option> options = GlobalOptions();
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const auto option = std::ranges::find(options, words[i], &Option::name);
    if (option != options.end() && option->type != Option::Type::kFlag && ++i + 1 == words.size())
      return ValuesOf(*option);
    const auto command = std::ranges::find(AllCommands(), path + words[i], &Command::path);
    if (option != options.end() || command == AllCommands().end()) continue;
    path = command->path + " ";
    options.insert(options.end(), command->options.begin(), command->options.end());
  }
  const bool wants_option = words.back().starts_with('-');
  std::vector<std::string> found;
  for (const Option& option : options) {
    if (wants_option && !option.IsPositional()) found.push_back(option.name);
    if (!wants_option && option.IsPositional())
      std::ranges::move(ValuesOf(option), std::back_inserter(found));
  }
  if (wants_option) found.emplace_back("--help");
  for (const Command& command : AllCommands()) {
    if (command.path.starts_with(path) &&
        command.path.find(' ', path.size()) == std::string::npos) {
      found.push_back(command.path.substr(path.size()));
    }
  }
  return found;
}

}  // namespace

int Complete(const std::vector<std::string>& words) {
  if (words.empty()) return 0;
  for (const std::string& candidate : Candidates(words)) {
    if (candidate.starts_with(words.back())) Print(candidate + "\n");
  }
  return 0;
}

std::vector<Command> CompletionCommands() {
  Option shell = Required("SHELL", "The shell");
  shell.value_name = "bash|zsh|fish";
  return {{"completion",
           "Print a shell's completion script",
           "source <(lakana completion bash)",
           {shell},
           PrintScript}};
}

}  // namespace lakana::cli
