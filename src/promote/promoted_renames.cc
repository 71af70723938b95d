#include "promote/promoted_renames.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/clones.h"
#include "catalog/former_names.h"
#include "catalog/tables/table_files.h"
#include "query/context.h"

namespace lakana::promote {

std::vector<TableRename> FindTableRenames(db::Transaction& tx, const catalog::Environment& clone) {
  std::vector<TableRename> left;
  for (const auto& [to, from] : catalog::RenamesSinceBase(tx, clone)) left.push_back({from, to});
  std::vector<TableRename> ordered;
  while (!left.empty()) {
    const auto next = std::ranges::find_if(left, [&](const TableRename& rename) {
      return std::ranges::count(left, rename.to, &TableRename::from) == 0;
    });
    if (next == left.end()) {
      throw Error(ErrorKind::kConflict,
                  fmt::format("`{}` has swapped its name with another table in `{}`",
                              left.front().to, clone.name),
                  "nothing was promoted; rename it to a third name, promote, and rename it back");
    }
    ordered.push_back(*next);
    left.erase(next);
  }
  return ordered;
}

std::vector<iceberg::ColumnRename> FindColumnRenames(const query::Context& clone,
                                                     const catalog::Object& source,
                                                     const catalog::Object& target) {
  constexpr auto kTable = catalog::ObjectKind::kTable;
  if (!target.Exists() || source.kind != kTable || target.kind != kTable) return {};
  const catalog::AllFormerNames all = clone.database.Read(
      [&](db::Transaction& tx) { return catalog::ListFormerNames(tx, clone.environment.id); });
  if (all.empty()) return {};
  const std::vector<iceberg::Field> own = catalog::LoadColumns(clone.store, source).fields;
  const std::vector<iceberg::Field> old = catalog::LoadColumns(clone.store, target).fields;
  std::vector<iceberg::ColumnRename> renames;
  for (const iceberg::Field& field : own) {
    const auto former = all.find({FoldName(source.name), FoldColumn(field.name)});
    if (former == all.end()) continue;
    // The ids agree, unless the column was added in both environments. Then only names can tell.
    const auto was = std::ranges::find_if(old, [&](const iceberg::Field& other) {
      return former->second.contains(FoldColumn(other.name)) &&
             (other.id == field.id || (iceberg::FindField(old, field.name) == nullptr &&
                                       iceberg::FindField(own, other.name) == nullptr));
    });
    if (was != old.end() && FoldColumn(was->name) != FoldColumn(field.name))
      renames.push_back({was->id, was->name, field.name});
  }
  // The clone may have dropped the column that had a name, which must then make way for it.
  for (const iceberg::Field& field : old) {
    const auto takes_its_name = [&](const iceberg::ColumnRename& rename) {
      return FoldColumn(rename.to) == FoldColumn(field.name);
    };
    if (std::ranges::any_of(renames, takes_its_name) &&
        std::ranges::count(renames, field.id, &iceberg::ColumnRename::id) == 0) {
      renames.push_back({field.id, field.name, fmt::format("{}_dropped_{}", field.name, field.id)});
    }
  }
  return renames;
}

}  // namespace lakana::promote
