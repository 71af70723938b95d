#include "iceberg/metadata/validation.h"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "iceberg/shape.h"

namespace lakana::iceberg {
namespace {

// Iceberg reserves the highest ids, and we need room for later columns.
constexpr int kHighestId = 1'000'000'000;

void RefuseDefaults(const Json& json) {
  if (!json.is_structured()) return;
  if (json.is_object() &&
      (Member<Json>(json, "initial-default") || Member<Json>(json, "write-default"))) {
    RefuseMetadata(
        "a column's default value needs version 3 of Iceberg's format, which is not supported");
  }
  for (const Json& part : json) RefuseDefaults(part);
}

void CheckFields(const std::vector<Field>& fields, std::set<int>& ids) {
  if (fields.empty()) RefuseMetadata("a table or a struct needs a column");
  std::set<std::string> names;
  for (const Field& field : fields) {
    if (field.name.empty() || field.name.find('\0') != std::string::npos)
      RefuseMetadata("a column's name is empty, or holds a NUL");
    if (!names.insert(FoldColumn(field.name)).second)
      RefuseMetadata(
          fmt::format("two columns are named `{}`; names are case-insensitive", field.name));
    if (field.id < 0 || field.id > kHighestId || !ids.insert(field.id).second)
      RefuseMetadata(
          fmt::format("the id {} of `{}` is taken, or out of range", field.id, field.name));
    if (field.type.IsNested()) CheckFields(field.type.fields, ids);
  }
}

void CheckSource(const std::map<int, const Field*>& fields, int id, std::string_view user) {
  if (fields.contains(id) && !fields.at(id)->type.IsNested()) return;
  RefuseMetadata(
      fmt::format("{} needs the column with the id {}, which is missing or nested", user, id));
}

void CheckSpec(const PartitionSpec& spec) {
  std::set<int> ids;
  std::set<std::string> names;
  for (const PartitionField& field : spec.fields) {
    if (field.name.empty() || !names.insert(field.name).second || field.id > kHighestId ||
        !ids.insert(field.id).second) {
      RefuseMetadata(
          fmt::format("the partition field `{}` needs a unique name and a unique id", field.name));
    }
  }
}

}  // namespace

void RefuseMetadata(std::string why) { throw Error(ErrorKind::kInvalid, std::move(why)); }

Schema CheckedSchemaFromJson(const Json& json) {
  RefuseDefaults(json);
  Schema schema;
  try {
    schema = SchemaFromJson(json);
    CheckShape(schema.fields);
  } catch (const Error& error) {
    throw Error(ErrorKind::kInvalid, error.message, error.hint);
  }
  std::set<int> ids;
  CheckFields(schema.fields, ids);
  const auto fields = FieldsById(schema.fields);
  for (const int id : schema.identifier_field_ids) {
    CheckSource(fields, id, "an identifier field");
    if (!fields.at(id)->required)
      RefuseMetadata(
          fmt::format("the identifier field `{}` must be required", fields.at(id)->name));
  }
  std::ranges::sort(schema.identifier_field_ids);
  return schema;
}

void CheckMetadata(const TableMetadata& metadata) {
  const Schema* schema = metadata.FindSchema(metadata.current_schema_id);
  const PartitionSpec* spec = metadata.FindSpec(metadata.default_spec_id);
  const auto order =
      std::ranges::find(metadata.sort_orders, metadata.default_sort_order_id, &SortOrder::id);
  if (schema == nullptr || spec == nullptr || order == metadata.sort_orders.end())
    RefuseMetadata("the table would lack its current schema, partition spec or sort order");
  const auto fields = FieldsById(schema->fields);
  std::ranges::for_each(metadata.specs, CheckSpec);
  for (const PartitionField& field : spec->fields) {
    if (field.transform != "void") CheckSource(fields, field.source_id, "the partition spec");
  }
  for (const SortField& field : order->fields)
    CheckSource(fields, field.source_id, "the sort order");
  for (const Snapshot& snapshot : metadata.snapshots) {
    if (metadata.FindSchema(snapshot.schema_id) == nullptr)
      RefuseMetadata(
          fmt::format("the snapshot {} needs the schema {}", snapshot.id, snapshot.schema_id));
  }
}

void CheckPromotions(const Schema& before, const Schema& after) {
  const auto old_fields = FieldsById(before.fields);
  for (const auto& [id, field] : FieldsById(after.fields)) {
    if (!old_fields.contains(id)) continue;
    const Type& old = old_fields.at(id)->type;
    if (old.IsNested() ? old.id == field->type.id : IsSameOrWider(old, field->type)) continue;
    throw Error(ErrorKind::kInvalid,
                fmt::format("`{}` can't change from {} to {} while the table keeps its rows",
                            field->name, old.ToString(), field->type.ToString()),
                "add a new column, or replace the table");
  }
}

void CheckUuid(std::string_view text) {
  std::string shape(text);
  std::ranges::replace_if(shape, [](unsigned char c) { return std::isxdigit(c) != 0; }, '0');
  if (shape != "00000000-0000-0000-0000-000000000000")
    RefuseMetadata(fmt::format("`{}` is not a UUID", text));
}

}  // namespace lakana::iceberg
