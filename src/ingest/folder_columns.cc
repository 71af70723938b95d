#include "ingest/folder_columns.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/libraries/http.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "ingest/values/column.h"

namespace lakana::ingest {
namespace {

using iceberg::TypeId;

// Writers escape such characters as `/` and `:`, as in a URL.
std::string DecodeFolderText(std::string_view text) {
  std::string decoded = PercentDecode(text);
  const bool is_text = !FindInvalidUtf8(decoded) && decoded.find('\0') == kNoPosition;
  return is_text ? decoded : std::string(text);
}

TypeId TypeOfFolderValue(std::string_view value) {
  const Plain::Form form = ParsePlain(value).form;
  if (form == Plain::Form::kInteger || form == Plain::Form::kWideInteger) return TypeId::kLong;
  return form == Plain::Form::kDate ? TypeId::kDate : TypeId::kString;
}

// Returns the value, or nothing if it means NULL. Throws if the column can't hold it.
std::optional<std::string> CheckFolderValue(Reading& reading, const FolderValue& folder,
                                            const WantedType& wanted) {
  if (!folder.value) return std::nullopt;
  Column column = Column::Absent(wanted.type);
  column.name = folder.column;
  column.origin = wanted.declared ? Column::Origin::kDeclared : Column::Origin::kTable;
  bool fits = !wanted.type.IsNested();
  bool is_null = false;
  try {
    is_null = fits && !column.Add({*folder.value, Cell::Kind::kQuoted}, {}, 0, reading);
  } catch (const Error&) {
    fits = false;
  }
  if (!fits) {
    reading.Fail(0,
                 fmt::format("column {} is {}, but the file's folder gives it {}",
                             Show(folder.column), wanted.type.ToString(), Show(*folder.value)),
                 fmt::format("rename the folder; or {}, and run with `--full-refresh`",
                             reading.HowToType(folder.column, "string")));
  }
  column.AddNotes(reading);
  return is_null ? std::nullopt : folder.value;
}

void AddConstantColumn(Part& part, const iceberg::Field& field,
                       const std::optional<std::string>& value) {
  part.fields.push_back(field);
  if (part.clean) return part.clean->AddConstant(field, value);
  part.select = fmt::format(
      "SELECT *, CAST({} AS {}) AS {} FROM ({})", value ? engine::QuoteText(*value) : "NULL",
      engine::SqlTypeName(field.type), engine::QuoteName(field.name), part.select);
}

// Adds the columns that only folders have.
void AddFolderFields(DataFile& like, const std::vector<std::vector<FolderValue>>& values) {
  std::vector<iceberg::Field>& fields = like.table_columns;
  const size_t settled = fields.size();
  std::map<size_t, TypeId> types;
  for (const std::vector<FolderValue>& of_part : values) {
    for (const auto& [column, value] : of_part) {
      if (iceberg::FindField(fields, column) == nullptr) fields.push_back({0, column});
      const size_t index = iceberg::FindField(fields, column) - fields.data();
      if (index < settled || !value) continue;
      TypeId& type = types.emplace(index, TypeOfFolderValue(*value)).first->second;
      if (type != TypeOfFolderValue(*value)) type = TypeId::kString;
      fields[index].type.id = type;
    }
  }
  const std::map<std::string, WantedType> wanted = WantedTypes(like);
  for (size_t i = settled; i < fields.size(); ++i)
    fields[i].type = wanted.at(FoldColumn(fields[i].name)).type;
}

}  // namespace

std::vector<FolderValue> FolderValuesOf(std::string_view path) {
  std::vector<FolderValue> values;
  if (path.find('=') == kNoPosition) return values;
  std::vector<std::string> folders = Split(path, '/');
  folders.pop_back();
  for (const std::string& folder : folders) {
    const size_t equals = folder.find('=');
    if (equals == kNoPosition) continue;
    const std::string column(Trim(DecodeFolderText(folder.substr(0, equals))));
    if (column.empty() || FoldColumn(column) == kFileColumn || EscapeControls(column) != column)
      continue;
    std::erase_if(values,
                  [&](auto& outer) { return FoldColumn(outer.column) == FoldColumn(column); });
    const std::string value = folder.substr(equals + 1);
    values.push_back({column});
    // These are how Hive, Spark and DuckDB write NULL.
    if (!value.empty() && value != "__HIVE_DEFAULT_PARTITION__" && value != "NULL")
      values.back().value = DecodeFolderText(value);
  }
  return values;
}

void AddFolderColumns(DataFile& like, std::vector<Part>& parts,
                      const std::vector<std::vector<FolderValue>>& values) {
  AddFolderFields(like, values);
  DataFile file = like;
  const fs::path no_scratch;
  const Cancellation never;
  Reading reading{file, no_scratch, never};
  reading.choices.null_text = ParseChoices(like.options).null_text;
  for (size_t i = 0; i < parts.size(); ++i) {
    Part& part = parts[i];
    file.name = part.name;
    reading.notes = std::move(part.notes);
    for (const FolderValue& folder : values[i]) {
      if (iceberg::FindField(part.fields, folder.column) != nullptr) continue;
      AddConstantColumn(part, *iceberg::FindField(like.table_columns, folder.column),
                        CheckFolderValue(reading, folder, reading.TypeFor(folder.column).value()));
    }
    part.notes = std::move(reading.notes);
  }
}

}  // namespace lakana::ingest
