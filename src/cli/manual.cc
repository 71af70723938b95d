#include "cli/manual.h"

#include <fmt/format.h>

#include "access/rights.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "cli/command.h"

namespace lakana::cli {
namespace {

constexpr std::string_view kCommandsHead =
    R"(<!-- `make snapshots` writes this page from the declarations in src/cli/. -->
# Commands

[The command line](cli.md) covers output, exit codes and which instance a command uses.

These options work before or after any command, as does `--help`:
)";

constexpr std::string_view kSettingsHead =
    R"(<!-- `make snapshots` writes this page from src/base/settings.cc. -->
# Settings

Settings are environment variables; an empty one counts as unset. A bad value stops the command
(exit code 2) and names the variable. An unknown `LAKANA_*__*` name warns.

A duration is whole seconds or `1h30m10s`. A size is bytes, `512MB` or `2GiB`.

| Variable | Type | Default | Meaning |
|---|---|---|---|
)";

std::string TableCell(std::string_view text) { return ReplaceAll(text, "|", "\\|"); }

std::string OptionTable(const std::vector<Option>& options) {
  if (options.empty()) return "";
  std::string table = "\n| Argument | Meaning |\n|---|---|\n";
  for (const Option& option : options) {
    const std::string typed = option.name + " " + option.value_name;
    table += fmt::format("| `{}` | {} |\n", TableCell(Trim(typed)), TableCell(option.help));
  }
  return table;
}

std::string Usage(const Command& command) {
  std::string usage = "lakana " + command.path;
  for (const Option& option : command.options) {
    if (option.IsPositional())
      usage += option.required ? " " + option.name : " [" + option.name + "]";
  }
  return usage;
}

std::string CommandsPage() {
  std::string page = std::string(kCommandsHead) + OptionTable(GlobalOptions());
  for (const Command& command : AllCommands()) {
    const bool nested = command.path.find(' ') != std::string::npos;
    page += fmt::format("\n{} `{}`\n\n{}.\n{}", nested ? "###" : "##", Usage(command),
                        command.summary, OptionTable(command.options));
    if (command.run != nullptr) page += fmt::format("\n```sh\n{}\n```\n", command.example);
  }
  return page;
}

std::string_view TypeName(SettingType type) {
  switch (type) {
    case SettingType::kCount:
      return "number";
    case SettingType::kDuration:
      return "duration";
    case SettingType::kSize:
      return "size";
    case SettingType::kText:
      break;
  }
  return "text";
}

std::string SettingsPage() {
  std::string page(kSettingsHead);
  for (const SettingSpec& spec : AllSettings()) {
    page += fmt::format("| `{}` | {} | {} | {} |\n", spec.name, TypeName(spec.type), spec.fallback,
                        TableCell(spec.meaning));
  }
  return page;
}

std::string RightsTable() {
  std::string table = "| Action | Allows | Lowest kind |";
  std::string rule = "|---|---|---|";
  for (const access::Role role : access::AllRoles()) {
    table += fmt::format(" `{}` |", NameOf(role));
    rule += ":-:|";
  }
  table += "\n" + rule + "\n";
  for (const access::RightSpec& spec : access::AllRights()) {
    table +=
        fmt::format("| `{}` | {} | {} |", spec.name, spec.meaning, AsciiLower(NameOf(spec.lowest)));
    for (const access::Role role : access::AllRoles())
      table += access::Gives(NameOf(role), spec.right) ? " yes |" : " |";
    table += "\n";
  }
  return table;
}

}  // namespace

std::string ManualPage(std::string_view name) {
  if (name == "commands") return CommandsPage();
  if (name == "rights") return RightsTable();
  if (name == "settings") return SettingsPage();
  throw Error(ErrorKind::kUsage, fmt::format("there is no page `{}`", name));
}

}  // namespace lakana::cli
