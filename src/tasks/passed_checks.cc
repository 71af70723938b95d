#include "tasks/passed_checks.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "query/policies.h"
#include "refresh/input.h"

namespace lakana::tasks {
namespace {

query::BoundQuery OutlineReferenced(const query::Context& context, const project::Check& check) {
  return query::Outline(context, "FROM " + engine::QuoteTable(check.inputs.at(0).name), {}, {});
}

}  // namespace

PassedChecks::PassedChecks(const query::Context& context, const project::Asset& asset,
                           const std::vector<refresh::PassedCheck>& before)
    : context_(context), asset_(asset) {
  // Without this right, or under a policy, the check must run as usual, and is then refused.
  const bool sees_whole_table = context.database.Read([&](db::Transaction& tx) {
    const std::optional<catalog::Object> table = context.Find(tx, asset.name);
    return table && context.Guard(tx).MayOnObject(access::Right::kReadTable, asset.name) &&
           !catalog::PoliciesFor(tx, context.caller, *table).Any();
  });
  for (const project::Check& check : asset.checks) {
    try {
      if (sees_whole_table && check.SharesScan() && !check.MayNameStructField())
        Describe(check, before);
    } catch (const Error&) {
      context.cancel.Check();  // The check itself will report any other error.
    }
  }
}

void PassedChecks::Describe(const project::Check& check,
                            const std::vector<refresh::PassedCheck>& before) {
  const auto find = [&](const std::string& text, int64_t snapshot) {
    const refresh::PassedCheck& now = described_[&check] = {Sha256(text).substr(0, 32), snapshot};
    return std::ranges::find(before, now.hash, &refresh::PassedCheck::hash);
  };
  const std::string sql = project::BadRowsSql({asset_.name}, check);
  if (check.inputs.empty()) {
    if (find(sql, 0) != before.end()) holding_.insert(&check);
    return;
  }
  if (FoldName(check.inputs.front().name) == FoldName(asset_.name)) return;
  const query::BoundQuery other = OutlineReferenced(context_, check);
  if (!other.recipe->views.empty() || other.policies.at(0).Any()) return;
  const refresh::InputBasis now = refresh::BasisOf(context_, other, "").inputs.at(0);
  const auto passed = find(sql + now.columns, now.snapshot);
  refresh::Input input(context_, other, 0);
  if (passed != before.end() && input.FindFilesSince(passed->snapshot) &&
      (input.change() == nullptr || !input.change()->MayHaveLostRows()))
    holding_.insert(&check);
}

void PassedChecks::NotePass(const project::Check& check, refresh::Basis& basis) const {
  const auto found = described_.find(&check);
  if (found == described_.end()) return;
  // If the other table was written meanwhile, it is unknown which of its snapshots the check saw.
  if (check.inputs.empty() ||
      OutlineReferenced(context_, check).recipe->tables.at(0).snapshot_id == found->second.snapshot)
    basis.passed_checks.push_back(found->second);
}

}  // namespace lakana::tasks
