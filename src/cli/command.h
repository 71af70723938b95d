// Commands are declared as data. Parsing, help and completion all come from it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"

namespace lakana::cli {

class Session;

// `--full-refresh`, or a positional `NAME`. Its key in the arguments is `full_refresh`, or `name`.
struct Option {
  enum class Type : std::uint8_t { kFlag, kText, kTexts, kInteger };

  std::string name;
  std::string help;
  Type type = Type::kFlag;
  std::string value_name;  // `a|b` offers these to the shell's completion.
  bool required = false;

  bool IsPositional() const { return !name.starts_with('-'); }
  std::string Key() const;
  // Returns its name after its short form, if it has one: `-s,--select`.
  std::string Names() const;
};

inline Option Flag(std::string name, std::string help) {
  return {std::move(name), std::move(help)};
}
inline Option Value(std::string name, std::string value_name, std::string help,
                    Option::Type type = Option::Type::kText) {
  return {std::move(name), std::move(help), type, std::move(value_name)};
}
inline Option Required(std::string name, std::string help) {
  return {std::move(name), std::move(help), Option::Type::kText, "", true};
}
inline Option Optional(std::string name, std::string help,
                       Option::Type type = Option::Type::kText) {
  return {std::move(name), std::move(help), type};
}
inline Option Yes() { return Flag("--yes", "Don't ask for confirmation"); }

struct Command {
  std::string path;  // For example, `runs logs`.
  std::string summary;
  std::string example;
  std::vector<Option> options;
  // Returns the exit code. A group, such as `runs`, has none, and comes before its commands.
  int (*run)(Session&) = nullptr;
};

const std::vector<Option>& GlobalOptions();
const std::vector<Command>& AllCommands();

std::vector<Command> ProjectCommands();
std::vector<Command> DeployCommands();
std::vector<Command> RepoCommands();
std::vector<Command> RunCommands();
Command RunChecksCommand();
std::vector<Command> JobCommands();
std::vector<Command> BundleCommands();
std::vector<Command> CheckCommands();
std::vector<Command> DataCommands();
std::vector<Command> TrialCommands();
std::vector<Command> HelpCommands();
std::vector<Command> ExportCommands();
std::vector<Command> TableCommands();
std::vector<Command> ArtifactCommands();
std::vector<Command> CatalogCommands();
std::vector<Command> PrincipalCommands();
std::vector<Command> GrantCommands();
std::vector<Command> PolicyCommands();
std::vector<Command> SecretCommands();
std::vector<Command> SourceCommands();
std::vector<Command> ImportCommands();
std::vector<Command> InstanceCommands();
std::vector<Command> ServerCommands();
std::vector<Command> WorkerCommands();
std::vector<Command> UiCommands();
std::vector<Command> CompletionCommands();

struct Invocation {
  // Null if help or the version was asked for, and has been printed.
  const Command* command = nullptr;
  Json arguments = Json::object();  // Only the arguments that were given, including global options.
};

// Throws kUsage.
Invocation ParseCommandLine(const std::vector<std::string>& words);

}  // namespace lakana::cli
