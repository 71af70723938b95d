#include "dbt/assets/key_tests.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "dbt/sql_text.h"

namespace lakana::dbt {
namespace {

using Names = std::set<std::string>;

Names Folded(const std::vector<std::string>& columns) {
  Names names;
  for (const std::string& column : columns)
    names.insert(FoldColumn(AsColumnName(column).value_or(column)));
  return names;
}

// Returns the columns of each promise of this kind, which is `unique` or `not_null`.
std::vector<Names> PromisesOf(const Manifest& manifest, const Node& node, const std::string& kind) {
  std::vector<Names> promises;
  for (const Node& test : manifest.nodes()) {
    if (At(test.json, "attached_node") != node.id || !FailsForAnyRow(test)) continue;
    const Json& metadata = At(test.json, "test_metadata");
    if (At(metadata, "name") == kind) {
      promises.push_back(Folded({TextAt(At(metadata, "kwargs"), "column_name")}));
    } else if (kind == "unique" && At(metadata, "name") == "unique_combination_of_columns") {
      promises.push_back(Folded(TextsAt(At(metadata, "kwargs"), "combination_of_columns")));
    }
  }
  if (At(At(node.config(), "contract"), "enforced") != true) return promises;
  const auto add = [&](const Json& constraint, const std::vector<std::string>& columns) {
    if (At(constraint, "type") == kind || At(constraint, "type") == "primary_key")
      promises.push_back(Folded(columns));
  };
  for (const auto& [name, column] : At(node.json, "columns").items()) {
    for (const Json& constraint : At(column, "constraints")) add(constraint, {name});
  }
  for (const Json& constraint : At(node.json, "constraints"))
    add(constraint, TextsAt(constraint, "columns"));
  return promises;
}

}  // namespace

bool IsTestedUnique(const Manifest& manifest, const Node& node,
                    const std::vector<std::string>& key) {
  const Names names = Folded(key);
  return std::ranges::any_of(PromisesOf(manifest, node, "unique"), [&](const Names& unique) {
    return !unique.empty() && std::ranges::includes(names, unique);
  });
}

void ReportNullableKey(Conversion& conversion, const Node& node,
                       const std::vector<std::string>& key) {
  std::vector<std::string> untested = key;
  for (const Names& names : PromisesOf(conversion.manifest, node, "not_null")) {
    std::erase_if(untested, [&](const std::string& name) {
      return std::ranges::includes(names, Folded({name}));
    });
  }
  if (untested.empty()) return;
  conversion.report.NeedsPerson(
      node.file, fmt::format("No `not_null` test covers `{}`. In a `unique_key`, NULLs now match "
                             "each other, while dbt added such a row again on each run. Check "
                             "that the key is never NULL.",
                             Join(untested, "`, `")));
}

}  // namespace lakana::dbt
