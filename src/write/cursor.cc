#include "write/cursor.h"

#include <fmt/format.h>

#include "base/error_code.h"
#include "base/formats/units.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/tables/table_files.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "engine/types/values.h"
#include "iceberg/manifests/bounds.h"
#include "query/context.h"
#include "write/table_write.h"

namespace lakana::write {
namespace {

using enum iceberg::TypeId;

std::string Literal(const iceberg::Type& type, const std::string& text) {
  return fmt::format("CAST({} AS {})", engine::QuoteText(text), engine::SqlTypeName(type));
}

// The highest key in `files`, unless that is NULL or below `least`.
std::optional<std::string> FromRows(const query::Context& context,
                                    const iceberg::TableMetadata& table, const iceberg::Field& key,
                                    const catalog::LiveFiles& files,
                                    const std::string& least = "NULL") {
  const Json rows = context.engine.Execute(
      fmt::format("SELECT CAST(max({0}) AS VARCHAR) FROM ({1}) WHERE coalesce({0} >= {2}, true)",
                  engine::QuoteName(key.name), catalog::ScanFiles(context.store, table, files),
                  least),
      context.cancel);
  const Json& highest = rows.at(0).at(0);
  return highest.is_null() ? std::nullopt : std::optional(Literal(key.type, highest));
}

// Returns the highest key as a constant, or nothing if every key is NULL. It comes from the files'
// statistics where they are exact, and from the rows otherwise.
std::optional<std::string> HighWaterMark(const query::Context& context,
                                         const iceberg::TableMetadata& table,
                                         const iceberg::Field& key) {
  const catalog::LiveFiles live = catalog::ListFiles(context.store, table);
  // The files without a bound, and the one with the highest bound.
  catalog::LiveFiles likely{.deletes = live.deletes};
  const iceberg::ManifestEntry* top = nullptr;
  iceberg::Int128 highest = 0;
  for (const iceberg::ManifestEntry& entry : live.data) {
    const iceberg::DataFile& file = entry.file;
    const auto nulls = file.null_counts.find(key.id);
    if (nulls != file.null_counts.end() && nulls->second == file.record_count) continue;
    const auto bytes = file.upper_bounds.find(key.id);
    const auto bound = bytes == file.upper_bounds.end()
                           ? std::nullopt
                           : iceberg::DecodeNumber(key.type, bytes->second);
    if (!bound) {
      likely.data.push_back(entry);
    } else if (top == nullptr || *bound >= highest) {
      top = &entry;
      highest = *bound;
    }
  }
  if (top == nullptr)
    return likely.data.empty() ? std::nullopt : FromRows(context, table, key, likely);
  std::string bound = engine::ValueSql(key.type, top->file.upper_bounds.at(key.id));
  // Another writer's bound may be loose, and its row may be deleted.
  if (likely.data.empty() && live.deletes.empty() && catalog::IsOurOwn(table, *top)) return bound;
  likely.data.push_back(*top);
  const std::optional<std::string> reached = FromRows(context, table, key, likely, bound);
  return reached ? reached : FromRows(context, table, key, live);
}

// Throws kQuery unless `lookback` is empty, or a duration for a time and a number for a number.
void CheckLookback(const iceberg::Field& key, const std::string& lookback) {
  if (lookback.empty()) return;
  const bool numeric = key.type.id == kInt || key.type.id == kLong || key.type.id == kDecimal;
  if (numeric != ParseLookback(lookback).value().number.empty()) return;
  throw Error(ErrorKind::kQuery,
              fmt::format("`lookback` is the {} `{}`, but the incremental_key `{}` has type {}",
                          numeric ? "duration" : "number", lookback, key.name, key.type.ToString()),
              numeric ? "write a plain number, in the key's own unit"
                      : "give it a unit, as in `3d`, `12h` or `90s`")
      .With(ErrorCode::kBadSetting, "lookback=");
}

TakenRows NewRowsOf(const query::Context& context, const iceberg::TableMetadata& table,
                    const iceberg::Field& key, const std::string& lookback, Cursor::Start start) {
  const auto bound = LowestWantedKey(context, table, key, lookback);
  if (!bound) return {.key = key.name, .test = "IS NOT NULL"};
  return {key.name, bound, (start == Cursor::Start::kAtMark ? ">= " : "> ") + *bound};
}

}  // namespace

void Cursor::Check(const std::vector<iceberg::Field>& result) const {
  const iceberg::Field& field = FindKey(result, key, "incremental_key");
  if (!CanBeIncrementalKey(field.type)) {
    throw Error(
        ErrorKind::kQuery,
        fmt::format("the incremental_key `{}` has type {}, but must be an integer, a decimal, "
                    "a date or a timestamp",
                    key, field.type.ToString()),
        "cast it, or choose another column")
        .With(ErrorCode::kBadSetting, "incremental_key=" + key);
  }
  CheckLookback(field, lookback);
}

std::string Cursor::Narrowing(const query::Context& context, const catalog::Object& target,
                              Start start) const {
  const iceberg::TableMetadata table = catalog::LoadMetadata(context.store, target);
  const iceberg::Field* field = iceberg::FindField(table.CurrentSchema().fields, key);
  if (field == nullptr || !CanBeIncrementalKey(field->type) || table.Rows() == 0) return "";
  return engine::QuoteName(field->name) + " " +
         NewRowsOf(context, table, *field, lookback, start).test;
}

query::BoundQuery Cursor::Take(TableWrite& write, query::BoundQuery rows, Start start) const {
  if (!write.HasOldRows()) return rows;
  RefuseNewCursor(write, key);
  write.staged.taken = NewRowsOf(write.context, write.table,
                                 *iceberg::FindField(write.old_fields, key), lookback, start);
  rows.sql = engine::SelectFrom(rows.sql, rows.columns.size(), "*")
                 .Wrap("", fmt::format(" WHERE {} {}", PositionalNameOf(rows, key),
                                       write.staged.taken->test));
  return rows;
}

void RefuseNewCursor(const TableWrite& write, const std::string& key) {
  const iceberg::Field& field = *iceberg::FindField(write.Fields(), key);
  if (!write.HasOldRows() || field.id <= write.table.last_column_id) return;
  throw Error(ErrorKind::kQuery,
              fmt::format("the incremental_key `{}` is new or has a new type, so the table's rows "
                          "have no value in it and would all be appended again",
                          field.name),
              "rebuild the table with `lakana run --full-refresh`");
}

bool CanBeIncrementalKey(const iceberg::Type& type) {
  return type.id == kInt || type.id == kLong || type.id == kDecimal || type.id == kDate ||
         type.id == kTimestamp || type.id == kTimestampTz;
}

std::optional<std::string> LowestWantedKey(const query::Context& context,
                                           const iceberg::TableMetadata& table,
                                           const iceberg::Field& key, const std::string& lookback) {
  constexpr int64_t kDay = 24 * 3600;
  CheckLookback(key, lookback);
  std::optional<std::string> highest = HighWaterMark(context, table, key);
  if (!highest || lookback.empty()) return highest;
  auto [step, seconds] = ParseLookback(lookback).value();
  if (step.empty()) {
    step = key.type.id == kDate ? std::to_string((seconds + kDay - 1) / kDay)
                                : fmt::format("to_seconds({})", seconds);
  }
  const Json lowest = context.engine
                          .Execute(fmt::format("SELECT CAST(TRY(CAST({} - {} AS {})) AS VARCHAR)",
                                               *highest, step, engine::SqlTypeName(key.type)),
                                   context.cancel)
                          .at(0)
                          .at(0);
  return lowest.is_null() ? std::nullopt : std::optional(Literal(key.type, lowest));
}

const iceberg::Field& FindKey(const std::vector<iceberg::Field>& result, const std::string& name,
                              std::string_view setting) {
  if (const iceberg::Field* key = iceberg::FindField(result, name)) return *key;
  throw Error(ErrorKind::kQuery,
              fmt::format("the {} `{}` is not a column of the result", setting, name),
              iceberg::SuggestField(result, name))
      .With(ErrorCode::kBadSetting, fmt::format("{}={}", setting, name));
}

std::string PositionalNameOf(const query::BoundQuery& rows, const std::string& column) {
  const auto name_of = [](const engine::Column& each) { return FoldColumn(each.name); };
  return engine::PositionalName(std::ranges::find(rows.columns, FoldColumn(column), name_of) -
                                rows.columns.begin());
}

}  // namespace lakana::write
