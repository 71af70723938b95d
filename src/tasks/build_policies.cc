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

void RefuseLossUnderPolicies(const std::optional<records::BuildRecord>& last,
                             const write::RunTerms& terms, const write::StagedWrite& write) {
  if (write.removed_rows == 0) return;
  for (const catalog::InputVersion& input : write.change.value().inputs) {
    if (input.policy_hash.empty()) continue;
    const bool is_as_before = last && std::ranges::any_of(last->facts, [&](const auto& fact) {
                                return fact.second == input.policy_hash;
                              });
    if (is_as_before && (!terms.period || write.lost_rows == 0)) continue;
    throw write::Unconfirmed(
        fmt::format("the write would remove or close {}, but an input was read under a row filter "
                    "or a mask that those rows may not have been built under",
                    Count(write.removed_rows, "row")),
        "run it as a principal that sees the whole input");
  }
}

}  // namespace lakana::tasks
