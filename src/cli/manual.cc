#include "cli/manual.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "access/rights.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "cli/command.h"
#include "project/keys/key_pages.h"
#include "rest/catalog.h"
#include "server/wire.h"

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

constexpr std::string_view kRoutesHead =
    R"(<!-- `make snapshots` writes this page from the declarations in src/api/ and src/rest/. -->
# Routes

[The HTTP API](http-api.md) covers tokens, bodies, paging and errors.
`/openapi.json` gives these operations to programs.

Paths are under `/api/v1`. A parameter is text unless a type follows it, and is required if it is **bold**.
An operation may also require [other rights](rights.md) on the objects that it touches.
)";

constexpr std::string_view kCatalogHead = R"(
## The Iceberg REST catalog

[These routes](iceberg.md) are under the server's own address, and `{prefix}` is an environment.

| Path | Methods |
|---|---|
| `/v1/config` | GET |
)";

std::string TableCell(std::string_view text) { return ReplaceAll(text, "|", "\\|"); }

std::string OptionTable(const std::vector<Option>& options) {
  if (options.empty()) return "";
  std::string table = "\n| Argument | Meaning |\n|---|---|\n";
  for (const Option& option : options) {
    const std::string typed = ReplaceAll(option.Names(), ",", ", ") + " " + option.value_name;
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
    case SettingType::kBoolean:
      return "boolean";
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

std::string_view TypeNote(api::Parameter::Type type) {
  using enum api::Parameter::Type;
  if (type == kTexts) return " (list)";
  if (type == kFlag) return " (flag)";
  if (type == kInteger) return " (integer)";
  return type == kObject ? " (object)" : "";
}

// Lists the parameters that aren't in the path, and any upload or download.
std::string ParametersCell(const server::Route& route) {
  std::vector<std::string> parts;
  for (const api::Parameter& parameter : route.operation->parameters()) {
    if (std::ranges::count(route.segments, parameter.name, server::PlaceholderOf) > 0) continue;
    parts.push_back(fmt::format("{0}`{1}`{0}{2}", parameter.required ? "**" : "", parameter.name,
                                TypeNote(parameter.type)));
  }
  if (route.operation->transfer.upload != api::Upload::kNone) parts.emplace_back("an upload");
  if (route.operation->transfer.downloads) parts.emplace_back("may give a download");
  return Join(parts, ", ");
}

std::string RightCell(const api::Needs& needs) {
  using enum api::Needs::Scope;
  const std::string right = fmt::format("`{}`", NameOf(needs.right));
  switch (needs.scope) {
    case kSelf:
      return "None for oneself, else " + right;
    case kInstance:
      return right + " on the instance";
    case kEnvironment:
      return right + " on the environment";
    case kNamespace:
    case kObject:
      return fmt::format("{} on `{}`", right, needs.parameter);
    case kWrite:
      return fmt::format("{} on `{}`, or `CREATE_TABLE` if it is new", right, needs.parameter);
    case kSomewhere:
      return right + " on anything in the environment";
    case kListing:
    case kEnvironments:
      break;
  }
  return right + " shows all; other rights, a part";
}

std::string RoutesPage() {
  std::map<std::string, std::string> resources;
  for (const server::Route& route : server::AllRoutes()) {
    const api::Operation& operation = *route.operation;
    resources[Split(operation.name, '.').front()] += fmt::format(
        "| `{}` | `{}` | {} | {}{} |\n", operation.name, operation.route, ParametersCell(route),
        RightCell(operation.needs), operation.needs.for_tasks ? ". Also for tasks" : "");
  }
  std::string page(kRoutesHead);
  for (const auto& [name, rows] : resources) {
    page += fmt::format(
        "\n## `{}`\n\n| Operation | Route | Other parameters | Right |\n|---|---|---|---|\n{}",
        name, rows);
  }
  std::map<std::string, std::vector<std::string>> methods;
  for (const std::string& endpoint : rest::Endpoints()) {
    const std::vector<std::string> words = Split(endpoint, ' ');
    methods[words[1]].push_back(words[0]);
  }
  page += kCatalogHead;
  for (const auto& [path, names] : methods)
    page += fmt::format("| `{}` | {} |\n", path, Join(names, ", "));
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
  if (name == "decorator") return project::DecoratorModule();
  if (name == "keys") return project::KeysPage();
  if (name == "rights") return RightsTable();
  if (name == "routes") return RoutesPage();
  if (name == "settings") return SettingsPage();
  throw Error(ErrorKind::kUsage, fmt::format("there is no page `{}`", name));
}

}  // namespace lakana::cli
