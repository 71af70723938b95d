#include "cli/command.h"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/habits.h"
#include "cli/output.h"
#include "cli/session.h"

namespace lakana::cli {
namespace {

constexpr const char* kAbout =
    "Builds a project of SQL and Python files into Apache Iceberg tables.";
constexpr const char* kFirstSteps =
    "lakana init analytics && cd analytics\n  lakana run\n  lakana sql \"FROM "
    "gold.station_ranking\"";

std::string Footer(const std::string& example, bool top) {
  return fmt::format("Example:\n  {}{}", example,
                     top ? "" : "\n\n`lakana --help` lists the options that every command takes.");
}

Json ValueOf(const Option& option, const std::vector<std::string>& values) {
  if (option.type == Option::Type::kFlag) return true;
  if (option.type == Option::Type::kTexts) return values;
  // An unset shell variable must not come to mean the default, such as the latest run.
  if (option.IsPositional() && !option.required && values.back().empty()) {
    throw Error(ErrorKind::kUsage, option.name + " is empty", "leave it out for its default");
  }
  if (option.type == Option::Type::kText) return values.back();
  if (const auto number = ParseInteger(values.back())) return *number;
  throw Error(ErrorKind::kUsage,
              fmt::format("{} takes a whole number, not `{}`", option.name, values.back()));
}

std::string Reword(const CLI::ParseError& error) {
  std::string text = error.what();
  for (const auto& [theirs, ours] : {std::pair{": 1 required ", " needs a value"},
                                     {": At Most 1 ", " is given more than once"},
                                     {" was given a disallowed", " takes no value"}}) {
    if (const size_t end = text.find(theirs); end != std::string::npos) {
      return (text.starts_with('-') ? "" : "--") + text.substr(0, end) + ours;
    }
  }
  return text;
}

// Leaves out the other verbs that a command answers to.
struct HelpFormatter : CLI::Formatter {
  std::string make_subcommand(const CLI::App* command) const override {
    return fmt::format("  {:<{}}{}\n", command->get_name(), get_column_width() - 2,
                       command->get_description());
  }
};

class Parser {
 public:
  Parser() : root_(kAbout, "lakana") {
    root_.fallthrough()->allow_extras()->require_subcommand(0, 1)->footer(
        Footer(kFirstSteps, true));
    root_.formatter(std::make_shared<HelpFormatter>());
    root_.get_formatter()->column_width(34);
    root_.get_formatter()->label("Subcommands", "Commands");
    root_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    root_.set_help_flag("-h,--help", "Show this help");
    for (const Option& option : GlobalOptions()) Add(root_, option);
    for (const Command& command : AllCommands()) {
      const auto words = Split(command.path, ' ');
      CLI::App* parent = &root_;
      for (size_t i = 0; i + 1 < words.size(); ++i) parent = parent->get_subcommand(words[i]);
      CLI::App& app = *parent->add_subcommand(words.back(), command.summary);
      app.group(words.size() == 1 ? SectionOf(command).title : "Commands")
          ->footer(Footer(command.example, false));
      for (const std::string& verb : OtherVerbsOf(command)) app.alias(verb);
      for (const Option& option : command.options) Add(app, option);
      commands_[&app] = &command;
    }
  }

  Invocation Parse(const std::vector<std::string>& words) {
    try {
      root_.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    } catch (const CLI::CallForHelp&) {
      if (Chosen() == nullptr || Chosen()->run == nullptr) RefuseExtras();
      Print(Help());
      return {};
    } catch (const CLI::ParseError& error) {
      RefuseExtras();
      if (root_.count("--version") == 0) throw Error(ErrorKind::kUsage, Reword(error), HelpHint());
    }
    RefuseExtras();
    Invocation invocation{Chosen()};
    for (const auto& [parsed, option] : options_) {
      if (parsed->count() > 0)
        invocation.arguments[option->Key()] = ValueOf(*option, parsed->results());
    }
    if (root_.count("--version") > 0) {
      Print(fmt::format("lakana {}\n", Version()));
      return {};
    }
    if (invocation.command == nullptr || invocation.command->run == nullptr) {
      if (invocation.arguments.value("output", "") != "json") Say(Help());
      throw Error(ErrorKind::kUsage, "a command is missing");
    }
    return invocation;
  }

 private:
  void Add(CLI::App& app, const Option& option) {
    CLI::Option* added = nullptr;
    if (option.type == Option::Type::kFlag) {
      added = app.add_flag(option.Names())->disable_flag_override();
    } else {
      added =
          app.add_option(option.Names())->type_name(option.value_name)->required(option.required);
      if (option.type == Option::Type::kTexts) added->take_all();
      if (option.type == Option::Type::kTexts && option.IsPositional()) added->allow_extra_args();
    }
    added->description(option.help);
    options_.emplace_back(added, &option);
  }

  const CLI::App& Deepest() const {
    const CLI::App* app = &root_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    return *app;
  }

  const Command* Chosen() const {
    const auto found = commands_.find(&Deepest());
    return found == commands_.end() ? nullptr : found->second;
  }

  std::string Help() const {
    if (Chosen() == nullptr) return root_.help();
    const std::string usage = "lakana " + Chosen()->path;
    return Deepest().help(usage.substr(0, usage.rfind(' ')));
  }

  std::string HelpHint() const {
    return fmt::format("see `lakana {}--help`", Chosen() != nullptr ? Chosen()->path + " " : "");
  }

  void RefuseExtras() const {
    std::vector<std::string> extras = root_.remaining(true);
    std::erase(extras, "--");
    if (extras.empty()) return;
    const std::string& word = extras.front();
    const bool is_option = word.starts_with('-');
    if (is_option && word.find('\n') != std::string::npos) {
      throw Error(ErrorKind::kUsage, "an argument that starts with `-` reads as an option",
                  "put `--` before it, after the options");
    }
    std::vector<std::string> known;
    for (const CLI::App* command :
         Deepest().get_subcommands([](const CLI::App*) { return true; })) {
      known.push_back(command->get_name());
    }
    const char* what = known.empty() ? "unexpected argument" : "unknown command";
    if (is_option) {
      known.clear();
      for (const Option& option : GlobalOptions()) known.push_back(option.name);
      for (const Option& option : Chosen() != nullptr ? Chosen()->options : GlobalOptions())
        known.push_back(option.name);
    }
    const std::string nearest =
        is_option ? HintForOption(word, known) : HintForCommand(word, known, Chosen() == nullptr);
    throw Error(ErrorKind::kUsage,
                fmt::format("{} `{}`", is_option ? "unknown option" : what, word),
                nearest.empty() ? HelpHint() : nearest);
  }

  CLI::App root_;
  std::map<const CLI::App*, const Command*> commands_;
  std::vector<std::pair<const CLI::Option*, const Option*>> options_;
};

}  // namespace

std::string Option::Key() const {
  return ReplaceAll(AsciiLower(name.substr(name.find_first_not_of('-'))), "-", "_");
}

std::string Option::Names() const {
  const std::string letter = ShortFormOf(name);
  return letter.empty() ? name : letter + "," + name;
}

const std::vector<Option>& GlobalOptions() {
  static const std::vector<Option> kOptions = {
      Value("--env", "NAME", "The environment (default: LAKANA_ENV, or dev)"),
      Value("--output", "table|json", "How results are printed"),
      Value("--as", "PRINCIPAL", "Act as another principal; for admins, and audited"),
      Flag("--break-glass", "Write by hand in a protected environment; audited"),
      Value("--reason", "TEXT", "The reason for `--break-glass`, for the audit log"),
      Value("-C", "DIR", "Run as if started in this folder"),
      Value("--profile", "NAME", "Use the server that `lakana login` saved under this name"),
      Flag("--local", "Use the embedded instance, whatever server is set"),
      Flag("--verbose", "Show what the program does"),
      Flag("--version", "Show the version"),
  };
  return kOptions;
}

const std::vector<Command>& AllCommands() {
  static const std::vector<Command> kCommands = [] {
    std::vector<Command> all;
    for (const auto group : {
             ProjectCommands, TrialCommands,    HelpCommands,    DeployCommands,     RepoCommands,
             RunCommands,     JobCommands,      CheckCommands,   DataCommands,       ExportCommands,
             TableCommands,   ArtifactCommands, CatalogCommands, PrincipalCommands,  GrantCommands,
             PolicyCommands,  SecretCommands,   SourceCommands,  InstanceCommands,   ServerCommands,
             WorkerCommands,  BundleCommands,   UiCommands,      CompletionCommands, ImportCommands,
         }) {
      std::ranges::move(group(), std::back_inserter(all));
    }
    std::ranges::stable_sort(all, {}, PlaceInHelp);
    return all;
  }();
  return kCommands;
}

std::vector<Command> HelpCommands() {
  return {{"help",
           "Show the help of a command",
           "lakana help table list",
           {Optional("COMMAND", "The command (default: list them all)", Option::Type::kTexts)},
           [](Session& session) {
             auto words = session.arguments().value("command", std::vector<std::string>());
             words.emplace_back("--help");
             ParseCommandLine(words);
             return 0;
           }},
          {"version", "Show the version", "lakana version", {}, [](Session& session) {
             return session.Finish({{"version", Version()}},
                                   [] { Print(fmt::format("lakana {}\n", Version())); });
           }}};
}

Invocation ParseCommandLine(const std::vector<std::string>& words) { return Parser().Parse(words); }

}  // namespace lakana::cli
