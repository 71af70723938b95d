#include "iceberg/column_renames.h"

#include <algorithm>

#include "base/text.h"
#include "iceberg/schema.h"

namespace lakana::iceberg {

std::vector<Field> WithRenames(std::vector<Field> fields,
                               const std::vector<ColumnRename>& renames) {
  for (Field& field : fields) {
    const auto rename = std::ranges::find(renames, field.id, &ColumnRename::id);
    if (rename != renames.end()) field.name = rename->to;
  }
  return fields;
}

std::vector<ColumnRename> FindRenames(const std::vector<Field>& before,
                                      const std::vector<Field>& after) {
  const std::map<int, const Field*> by_id = FieldsById(after);
  std::vector<ColumnRename> renames;
  for (const Field& old : before) {
    const auto now = by_id.find(old.id);
    if (now != by_id.end() && FoldColumn(now->second->name) != FoldColumn(old.name))
      renames.push_back({old.id, old.name, now->second->name});
  }
  return renames;
}

std::vector<ColumnRename> GuessRenames(const std::vector<Field>& table,
                                       const std::vector<Field>& result) {
  const FieldIndex in_table(table);
  const FieldIndex in_result(result);
  std::vector<const Field*> added;
  for (const Field& field : result) {
    if (in_table.Find(field.name) == nullptr) added.push_back(&field);
  }
  std::vector<ColumnRename> renames;
  for (const Field& old : table) {
    if (in_result.Find(old.name) != nullptr) continue;
    const auto successor = std::ranges::find_if(added, [&](const Field* field) {
      if (old.type.IsNested()) return field->type.ToString() == old.type.ToString();
      return IsSameOrWider(old.type, field->type) || IsSameOrWider(field->type, old.type);
    });
    if (successor == added.end()) continue;
    renames.push_back({old.id, old.name, (*successor)->name});
    added.erase(successor);
  }
  return renames;
}

}  // namespace lakana::iceberg
