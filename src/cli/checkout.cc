#include "cli/checkout.h"

#include <algorithm>

#include "api/messages/environments.h"
#include "base/text.h"
#include "catalog/environments.h"
#include "cli/output.h"
#include "project/files/origin.h"

namespace lakana::cli {
namespace {

// A protected clone is used like any other protected environment.
bool IsTrialClone(Session& session, const std::string& name) {
  return std::ranges::any_of(session.Call(api::kEnvironmentsList),
                             [&](const api::Environment& environment) {
                               return FoldName(environment.name) == FoldName(name) &&
                                      !environment.cloned_from.empty() && !environment.protected_;
                             });
}

}  // namespace

project::Checkout CheckoutToRun(Session& session) {
  const std::string environment = session.Environment();
  const bool takes_working_tree = session.Has("working_tree") ||
                                  FoldName(environment) == catalog::kDefaultEnvironment ||
                                  IsTrialClone(session, environment);
  return {
      session.ProjectRoot(), {environment, std::nullopt, takes_working_tree}, session.interrupt()};
}

std::vector<std::string> ProjectOrigin(Session& session) {
  if (session.Has("project")) return {};
  return project::FindOrigin(session.ProjectRoot(), session.interrupt());
}

std::vector<Option> SelectionOptions(std::vector<Option> more) {
  constexpr auto kTexts = Option::Type::kTexts;
  more.insert(
      more.begin(),
      {Optional("SELECTION",
                "Only these assets: names, globs, paths or `tag:NAME`. `+NAME` adds what it reads, "
                "and `NAME+` what reads it",
                kTexts),
       Value("--select", "PATTERN", "The same as SELECTION; repeatable", kTexts),
       Value("--exclude", "PATTERN", "Not these assets; repeatable", kTexts),
       Flag("--upstream", "Also everything that the selected assets read"),
       Flag("--downstream", "Also everything that reads the selected assets")});
  return more;
}

void GatherSelection(Session& session) {
  const auto from_root = [&](const std::string& pattern) {
    const size_t begin = pattern.starts_with('+') ? 1 : 0;
    const size_t end = std::max(begin, pattern.size() - (pattern.ends_with('+') ? 1 : 0));
    const std::string path = pattern.substr(begin, end - begin);
    if (std::error_code ignored; session.Has("project") || !fs::exists(path, ignored))
      return pattern;
    std::string inside = fs::relative(path, session.ProjectRoot());
    if (fs::is_directory(path)) inside = inside == "." ? "*" : inside + "/";
    return pattern.substr(0, begin) + inside + pattern.substr(end);
  };
  std::map<std::string, std::vector<std::string>> lists;
  for (const std::string key : {"selection", "select", "exclude"}) {
    for (const std::string& pattern : session.arguments().value(key, std::vector<std::string>()))
      lists[key == "exclude" ? key : "select"].push_back(from_root(pattern));
  }
  for (const auto& [key, patterns] : lists) session.Set(key.c_str(), patterns);
}

Option WorkingTreeOption() {
  return Flag("--working-tree",
              "Use uncommitted files, even in an environment that defaults to HEAD");
}

}  // namespace lakana::cli
