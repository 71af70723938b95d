#include "iceberg/required.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"

namespace lakana::iceberg {
namespace {

// A NULL struct counts as a NULL in each of its members.
bool HasNoNull(const DataFile& file, const Field& field) {
  if (field.type.IsNested()) {
    return field.type.id == TypeId::kStruct &&
           std::ranges::any_of(field.type.fields,
                               [&](const Field& member) { return HasNoNull(file, member); });
  }
  const auto nulls = file.null_counts.find(field.id);
  return nulls != file.null_counts.end() && nulls->second == 0;
}

void Fit(const std::vector<Field>& before, std::vector<Field>& fields, bool is_map,
         const std::vector<DataFile>& files) {
  for (Field& field : fields) {
    const auto old = std::ranges::find(before, field.id, &Field::id);
    if (old == before.end()) continue;
    if (old->required) {
      field.required =
          (is_map && field.name == "key") ||
          std::ranges::all_of(files, [&](auto& file) { return HasNoNull(file, field); });
    }
    Fit(old->type.fields, field.type.fields, field.type.id == TypeId::kMap, files);
  }
}

bool HasRequired(const std::vector<Field>& fields) {
  return std::ranges::any_of(
      fields, [](const Field& field) { return field.required || HasRequired(field.type.fields); });
}

}  // namespace

std::vector<Field> KeepRequired(const TableMetadata& table, std::vector<Field> fields,
                                const std::vector<DataFile>& files) {
  if (table.schemas.empty() || !HasRequired(table.CurrentSchema().fields)) return fields;
  for (const Field& field : fields) {
    for (const DataFile& file : files) {
      const auto nulls = file.null_counts.find(field.id);
      if (!field.required || nulls == file.null_counts.end() || nulls->second == 0) continue;
      throw Error(
          ErrorKind::kQuery,
          fmt::format("the column `{}` is required, but the rows have a NULL in it", field.name),
          "fill it in or leave those rows out, or make the column optional");
    }
  }
  Fit(table.CurrentSchema().fields, fields, false, files);
  return fields;
}

}  // namespace lakana::iceberg
