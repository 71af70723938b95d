#include "project/types/declared_types.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/types/table_types.h"
#include "iceberg/evolution.h"

namespace lakana::project {
namespace {

bool HoldsAllValues(const iceberg::Field& declared, const engine::Column& real) {
  const iceberg::Evolution before =
      iceberg::Evolve({}, engine::ToTableFields({real}, {declared}), 0);
  const iceberg::Evolution after =
      iceberg::Evolve(before.fields, {declared}, before.last_column_id);
  return after.fields.at(0).type.ToString() == declared.type.ToString() &&
         std::ranges::all_of(after.changes, [](const iceberg::SchemaChange& change) {
           return change.kind == iceberg::SchemaChange::Kind::kWidened;
         });
}

}  // namespace

std::vector<iceberg::Field> DeclaredFields(const std::vector<ingest::ColumnType>& columns) {
  std::vector<iceberg::Field> fields;
  fields.reserve(columns.size());
  for (const auto& [name, type] : columns)
    fields.push_back({0, name, ingest::ParseColumnType(type)});
  return iceberg::Evolve({}, fields, 0).fields;
}

std::vector<iceberg::Field> WithAddedFields(const Asset& asset,
                                            const std::vector<iceberg::Field>& result) {
  return asset.AddedColumns().empty() ? result : asset.WriteStrategy().table_fields(result);
}

void RequireResultTypes(const Asset& asset, const std::vector<engine::Column>& result) {
  if (asset.result_types.empty()) return;
  const std::vector<iceberg::Field> declared = DeclaredFields(asset.result_types);
  const std::vector<iceberg::Field> real = engine::ToTableFields(result, declared);
  std::string lines;
  std::string first;
  const auto note = [&](const std::string& column, const std::string& problem) {
    lines += fmt::format("\n  - `{}` {}", column, problem);
    if (first.empty()) first = column;
  };
  for (const iceberg::Field& field : real) {
    const iceberg::Field* wanted = iceberg::FindField(declared, field.name);
    if (wanted == nullptr) {
      note(field.name, fmt::format("({}) isn't declared", field.type.ToString()));
    } else if (wanted->type.ToString() != field.type.ToString()) {
      note(field.name,
           fmt::format("is {}, not {}", field.type.ToString(), wanted->type.ToString()));
    }
  }
  for (const iceberg::Field& field : declared) {
    if (iceberg::FindField(real, field.name) == nullptr) note(field.name, "is missing");
  }
  if (lines.empty()) return;
  throw Error(ErrorKind::kQuery,
              "the result doesn't have the types that `columns` declares:" + lines,
              "cast or rename the result's columns, or change `columns`")
      .With({}, first);
}

std::optional<Error> FindMisfit(const ExternalTable& table,
                                const std::vector<engine::Column>& real) {
  std::string lines;
  for (const iceberg::Field& field : DeclaredFields(table.columns)) {
    const auto found = std::ranges::find(real, FoldColumn(field.name),
                                         [](auto& column) { return FoldColumn(column.name); });
    if (found == real.end()) {
      lines += fmt::format("\n  - `{}` is missing", field.name);
    } else if (!HoldsAllValues(field, *found)) {
      lines += fmt::format("\n  - `{}` is {}, not {}", field.name, engine::DisplayType(found->type),
                           field.type.ToString());
    }
  }
  if (lines.empty()) return std::nullopt;
  return Error(
      ErrorKind::kInvalid, Location{table.path, 1},
      fmt::format("`{}` doesn't have the columns that are declared here:{}", table.name, lines),
      "correct this file, and then the queries that read the table");
}

}  // namespace lakana::project
