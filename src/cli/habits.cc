#include "cli/habits.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/text.h"

namespace lakana::cli {
namespace {

using Words = std::vector<std::string>;

const std::vector<HelpSection>& HelpSections() {
  static const std::vector<HelpSection> kSections = {
      {"Everyday", {"run", "sql", "show", "validate", "test", "plan", "ui", "init", "import"}},
      {"Data", {"table", "load", "source", "export", "check", "runs", "artifact", "ns"}},
      {"Shipping",
       {"deploy", "env", "job", "rollback", "undeploy", "deploys", "deployments", "repo", "lock"}},
      {"Access",
       {"login", "logout", "whoami", "principal", "group", "token", "grant", "access", "audit",
        "row-filter", "column-mask", "secret"}},
      {"Operating", {"status", "server", "worker", "bundle", "storage", "index", "cache"}},
      {"Other", {}}};
  return kSections;
}

}  // namespace

std::pair<size_t, size_t> PlaceInHelp(const Command& command) {
  const std::string first = command.path.substr(0, command.path.find(' '));
  for (size_t i = 0; i < HelpSections().size(); ++i) {
    const Words& names = HelpSections()[i].commands;
    if (const auto found = std::ranges::find(names, first); found != names.end())
      return {i, found - names.begin()};
  }
  return {HelpSections().size() - 1, 0};
}

const HelpSection& SectionOf(const Command& command) {
  return HelpSections()[PlaceInHelp(command).first];
}

std::vector<std::string> OtherVerbsOf(const Command& command) {
  static const std::vector<Words> kSynonyms = {{"get", "show"},
                                               {"delete", "remove", "drop", "revoke", "rm"},
                                               {"create", "add", "issue"},
                                               {"list", "ls"}};
  const size_t verb = command.path.rfind(' ') + 1;
  for (Words others : kSynonyms) {
    if (verb == 0 || std::erase(others, command.path.substr(verb)) == 0) continue;
    std::erase_if(others, [&](const std::string& other) {
      // These two suit only rights and tokens. `table revoke` must not delete a table.
      return other == "revoke" || other == "issue" ||
             std::ranges::count(AllCommands(), command.path.substr(0, verb) + other,
                                &Command::path) > 0;
    });
    return others;
  }
  return {};
}

std::string ShortFormOf(const std::string& option) {
  static const std::map<std::string, std::string> kShortForms = {
      {"--env", "-e"}, {"--jobs", "-j"}, {"--select", "-s"}, {"--yes", "-y"}};
  return ValueOrEmpty(kShortForms, option);
}

std::string HintForCommand(const std::string& word, const Words& known, bool is_first) {
  static const std::map<std::string, std::string> kOurs = {
      {"build", "run"},        {"clone", "env create NAME --from OTHER"},
      {"compile", "validate"}, {"debug", "status"},
      {"deps", "lock"},        {"diff", "table diff"},
      {"docs", "ui"},          {"list", "table list"},
      {"ls", "table list"},    {"parse", "validate"},
      {"query", "sql"},        {"retry", "runs resume"},
      {"seed", "run"},         {"shell", "sql"},
      {"snapshot", "run"}};
  const auto ours = kOurs.find(word);
  if (!is_first || ours == kOurs.end()) return Suggest(word, known);
  return fmt::format("did you mean `lakana {}`?", ours->second);
}

std::string HintForOption(const std::string& word, const Words& known) {
  static const std::map<std::string, std::string> kOurs = {{"--models", "--select"},
                                                           {"--project-dir", "-C"},
                                                           {"--target", "--env"},
                                                           {"--threads", "--jobs"},
                                                           {"--vars", "--var"},
                                                           {"--warn-error", "--strict"},
                                                           {"-c", "-C"},
                                                           {"-m", "--select"},
                                                           {"-t", "--env"},
                                                           {"-x", "--fail-fast"}};
  const std::string name = word.substr(0, word.find('='));
  if (const std::string& ours = ValueOrEmpty(kOurs, name); std::ranges::count(known, ours) > 0)
    return fmt::format("did you mean `{}`?", ours);
  // Any two short options are alike, so only long ones are suggested.
  Words candidates = known;
  std::erase_if(candidates, [](const std::string& option) { return !option.starts_with("--"); });
  if (name.starts_with("--")) return Suggest(name, candidates);
  if (name.size() > 2) return Suggest("-" + name, candidates);
  std::erase_if(candidates,
                [&](const std::string& option) { return !option.starts_with("-" + name); });
  std::ranges::sort(candidates);
  candidates.erase(std::ranges::unique(candidates).begin(), candidates.end());
  return candidates.empty() ? "" : fmt::format("did you mean `{}`?", Join(candidates, "` or `"));
}

}  // namespace lakana::cli
