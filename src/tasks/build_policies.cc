#include "tasks/build_policies.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/security/policies.h"
#include "query/policies.h"
#include "write/ended_policies.h"
#include "write/key_range.h"
#include "write/provenance.h"

namespace lakana::tasks {

void NoteBuild(const query::Context& context, const project::Asset& asset,
               const catalog::Object& target, write::StagedWrite& write) {
  catalog::ObjectChange& change = write.change.value();
  bool has_policies = false;
  if (target.Exists() && change.replaces) {
    bool takes_over = false;
    context.database.Read([&](db::Transaction& tx) {
      has_policies = catalog::AnyPolicyExists(tx);
      // What a run has built before, a run can build again.
      takes_over =
          has_policies &&
          !tx.QueryOne("SELECT 1 FROM commits WHERE object_id = ? AND run_id <> '' LIMIT 1",
                       {target.id});
    });
    const bool read_part_of_itself = std::ranges::any_of(change.inputs, [&](const auto& input) {
      return input.object_id == target.id && !input.policy_hash.empty();
    });
    if (takes_over || read_part_of_itself) query::RefuseToReplaceUnseen(context, target);
  }
  if (!asset.IsDuckDbSql()) {
    std::vector<std::string> inputs;
    inputs.reserve(asset.inputs.size());
    for (const project::Input& input : asset.inputs) inputs.push_back(input.name);
    write::NoteComputed(context, target, inputs, change);
  }
  if (!has_policies) return;
  std::ranges::move(write::WarnOfEndedPolicies(context, target, write),
                    std::back_inserter(write.warnings));
}

void WeighLossUnderPolicies(const write::RunTerms& terms, const write::StagedWrite& write,
                            std::set<std::string>& accepted) {
  std::set<std::string> policies;
  for (const catalog::InputVersion& input : write.change.value().inputs) {
    if (!input.policy_hash.empty()) policies.insert(input.policy_hash);
  }
  const int64_t rows = write.removed_rows + (terms.period ? write.changed_rows.value_or(0) : 0);
  const bool is_safe = policies.empty() || (std::ranges::includes(accepted, policies) &&
                                            (!terms.period || write.lost_rows == 0));
  if (rows > 0 && !is_safe && terms.shrinking != write::Shrinking::kConfirmed) {
    throw write::Unconfirmed(
        fmt::format("the write would remove, replace or close {}, but an input was read under a "
                    "row filter or a mask that those rows may not have been built under",
                    Count(rows, "row")),
        "run it as a principal that sees the whole input");
  }
  if (write.update.replace || write.leaves_no_other_rows || (rows > 0 && !is_safe)) {
    accepted = std::move(policies);
  } else if (write.rows.value_or(0) > 0) {
    std::erase_if(accepted, [&](const std::string& hash) { return !policies.contains(hash); });
  }
}

}  // namespace lakana::tasks
