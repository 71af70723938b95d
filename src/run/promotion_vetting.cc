#include "run/promotion_vetting.h"

#include <fmt/format.h>

#include "access/principals.h"
#include "base/shell_word.h"
#include "base/text.h"
#include "catalog/policies.h"
#include "run/freshness.h"

namespace lakana::run {
namespace {

using project::Asset;

struct Contribution {
  bool had_overrides = false;
  access::Caller principal;
};

// The clone's runs whose rows the table may still hold, newest first.
std::vector<Contribution> ContributionsTo(db::Transaction& tx, const query::Context& clone,
                                          const Asset& asset) {
  const auto table = catalog::FindObject(tx, clone.environment, asset.name);
  std::vector<Contribution> runs;
  for (const db::Row& row : tx.Query("SELECT r.overrides, r.full_refresh, p.id, p.name FROM "
                                     "commits c JOIN runs r ON r.id = c.run_id "
                                     "JOIN principals p ON p.id = c.principal_id WHERE c.object_id "
                                     "= ? AND r.environment_id = ? "
                                     "ORDER BY c.version DESC",
                                     {table.value().id, clone.environment.id})) {
    runs.push_back({row[0].Text() != "[]", access::Caller{row[2].Text(), row[3].Text()}});
    if (!asset.KeepsRows() || (row[1].Integer() != 0 && asset.full_refresh)) break;
  }
  return runs;
}

Error PromotionRefusal(const query::Context& clone, const Asset& asset, std::string_view why,
                       std::string_view options) {
  return {ErrorKind::kConflict, fmt::format("`{}` can't be promoted: {}", asset.name, why),
          fmt::format("nothing was promoted; deploy the project to `{0}`, and get `lakana run "
                      "--env {2} {1}` to succeed",
                      clone.environment.name, options, ShellWord(clone.environment.name))};
}

// The last success was under the bound principal's policies. Earlier ones may have left rows too.
void RefuseWhatPrincipalCannotRead(db::Transaction& tx, const query::Context& clone,
                                   const query::Context& target, const std::string& run_as,
                                   const Asset& asset, const std::vector<Contribution>& runs) {
  const access::Principal bound = access::GetPrincipal(tx, target.caller, run_as);
  const access::Caller builder{bound.id, bound.name};
  for (const auto& [name, policies] : RecordedInputs(tx, clone.environment, asset.name)) {
    if (!catalog::Guard(tx, builder, target.environment)
             .MayOnObject(access::Right::kReadTable, name)) {
      throw Error(
          ErrorKind::kConflict,
          fmt::format("`{}` can't be promoted: `{}`, which builds it in `{}`, may not read `{}`",
                      asset.name, run_as, target.environment.name, name),
          "grant it READ_TABLE on that first");
    }
    const auto input = catalog::FindObject(tx, clone.environment, name);
    for (const Contribution& run : runs) {
      if (!input || catalog::PoliciesFor(tx, run.principal, *input).Hash() == policies) continue;
      throw PromotionRefusal(
          clone, asset,
          fmt::format(
              "it has rows that `{}` read from `{}` under other policies than those of `{}`",
              run.principal.name, name, run_as),
          "--full-refresh --select " + ShellWord(asset.name));
    }
  }
}

}  // namespace

std::vector<std::string> VetPromotion(db::Transaction& tx, const query::Context& clone,
                                      const query::Context& target, const PromotedProject& project,
                                      const std::set<std::string>& written) {
  const bool is_protected = catalog::IsProtected(tx, target.environment);
  std::vector<std::string> warnings;
  for (const Asset& asset : project.after.assets) {
    const bool is_written = written.contains(FoldName(asset.name));
    if (!is_written && &project.before == &project.after) continue;
    if (is_written) {
      const std::vector<Contribution> runs = ContributionsTo(tx, clone, asset);
      for (const Contribution& run : runs) {
        if (!run.had_overrides || !is_protected) continue;
        throw PromotionRefusal(clone, asset,
                               "it has rows from a run with `--var`, and the target is protected",
                               "--full-refresh --select " + ShellWord(asset.name));
      }
      if (!project.run_as.empty() && asset.materialization != project::Materialization::kView)
        RefuseWhatPrincipalCannotRead(tx, clone, target, project.run_as, asset, runs);
    }
    const std::vector<StaleReason> departures = FindDepartures(tx, clone, project.after, asset);
    if (departures.empty()) continue;
    // One that is out of date in the target already, and stays as it is, isn't our doing.
    const Asset* old = project.before.Find(asset.name);
    if (!is_written && old != nullptr && !FindDepartures(tx, target, project.before, *old).empty())
      continue;
    const std::string why = "it isn't as the deployment would build it: " + departures.front().text;
    if (is_protected || (is_written && !asset.checks.empty()))
      throw PromotionRefusal(clone, asset, why, "--stale");
    warnings.push_back(asset.name + ": " + why);
  }
  return warnings;
}

}  // namespace lakana::run
