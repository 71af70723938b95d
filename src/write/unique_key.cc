#include "write/unique_key.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "iceberg/evolution.h"
#include "write/cursor.h"

namespace lakana::write {

UniqueKey::UniqueKey(const TableWrite& write, const std::vector<std::string>& names)
    : write_(write) {
  for (const std::string& name : names) {
    const iceberg::Field& key = FindKey(write.Fields(), name, "unique_key");
    positions_.push_back(write.PositionOf(name));
    if (!write.HasOldRows() || iceberg::KeepsAllValues(write.old_fields, key)) continue;
    throw Error(ErrorKind::kQuery,
                fmt::format("the unique_key `{}` is new or has a new type, so the table's rows "
                            "would no longer be matched by their keys",
                            key.name),
                "rebuild the table with `lakana run --full-refresh`");
  }
}

bool UniqueKey::Has(size_t position) const { return std::ranges::count(positions_, position) > 0; }

std::vector<int> UniqueKey::Ids() const {
  std::vector<int> ids;
  ids.reserve(positions_.size());
  for (const size_t position : positions_) ids.push_back(write_.Fields()[position].id);
  return ids;
}

UniqueKey UniqueKey::With(size_t position) const {
  UniqueKey wider = *this;
  if (!Has(position)) wider.positions_.push_back(position);
  return wider;
}

std::string UniqueKey::Columns(const ColumnNamer& name) const {
  std::vector<std::string> columns;
  columns.reserve(positions_.size());
  for (const size_t position : positions_) columns.push_back(name(position));
  return Join(columns, ", ");
}

std::string UniqueKey::Matches(const ColumnNamer& left, const ColumnNamer& right) const {
  std::vector<std::string> equal;
  equal.reserve(positions_.size());
  for (const size_t position : positions_)
    equal.push_back(left(position) + " IS NOT DISTINCT FROM " + right(position));
  return Join(equal, " AND ");
}

std::optional<std::string> UniqueKey::FindRepeat(const std::string& rows,
                                                 const ColumnNamer& name) const {
  constexpr size_t kLongestValue = 200;
  const Json repeats = write_.Query(
      fmt::format("SELECT {0}, count(*), count(*) OVER () FROM ({1}) GROUP BY {2} "
                  "HAVING count(*) > 1 ORDER BY {2} LIMIT 1",
                  Columns([&](size_t i) { return name(i) + "::VARCHAR"; }), rows, Columns(name)));
  if (repeats.empty()) return std::nullopt;
  const Json& row = repeats.at(0);
  std::vector<std::string> parts;
  for (const size_t position : positions_) {
    const iceberg::Field& field = write_.Fields()[position];
    const Json& cell = row.at(parts.size());
    const std::string whole = cell.is_null() ? "NULL" : cell.get<std::string>();
    std::string value = EscapeControls(Prefix(whole, kLongestValue));
    if (CountCharacters(whole) > kLongestValue) value += "...";
    if (field.type.id == iceberg::TypeId::kString && !cell.is_null())
      value = engine::QuoteText(value);
    parts.push_back(fmt::format("{} = {}", field.name, value));
  }
  const int64_t others = row.back().get<int64_t>() - 1;
  return fmt::format("{} with {}{}", Count(row.at(parts.size()).get<int64_t>(), "row"),
                     Join(parts, ", "),
                     others > 0 ? ", and repeats " + Count(others, "other key") : "");
}

Error RepeatedKey(const std::string& repeat) {
  return {ErrorKind::kQuery, "the unique_key is not unique: the result has " + repeat,
          "add a column to `unique_key`, or keep one row for each key: in SQL with `QUALIFY "
          "row_number() OVER (PARTITION BY ... ORDER BY ...) = 1`, in Polars with `unique`"};
}

void WarnOfManyMissing(TableWrite& write, int64_t missing, int64_t keys) {
  if (missing < 10 || missing * 10 <= keys) return;
  write.staged.warnings.push_back(
      fmt::format("the result lacks {} of the table's {}, so `on_missing` deleted them",
                  WithThousands(missing), Count(keys, "key")));
}

}  // namespace lakana::write
