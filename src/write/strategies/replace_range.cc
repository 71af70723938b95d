#include "write/strategies/replace_range.h"

#include <optional>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "write/key_range.h"
#include "write/rewrite.h"
#include "write/row_comparison.h"

namespace lakana::write {
namespace {

// Counts the old rows that the new ones lack, by their hashes. In a large range that costs more
// than the write, so it returns nothing as soon as the two are known to differ.
std::optional<int64_t> CountGoneRows(const TableWrite& write, const KeyRange& range, size_t key,
                                     const std::string& old_rows, const std::string& new_rows,
                                     int64_t lost) {
  constexpr int64_t kMostRowsToCount = 200'000;
  if (range.old_rows() > kMostRowsToCount) {
    if (lost != 0) return std::nullopt;
    // Changes that are scattered everywhere show in a narrow range of keys.
    const std::string column = engine::PositionalName(key);
    const Json ends = write.Query(fmt::format(
        "SELECT min({0})::VARCHAR, max({0})::VARCHAR FROM ({1} LIMIT 10000)", column, new_rows))[0];
    const std::string sample = fmt::format(" AND {} BETWEEN {} AND {}", column,
                                           engine::QuoteText(ends.at(0).get<std::string>()),
                                           engine::QuoteText(ends.at(1).get<std::string>()));
    if (CountRowsNotIn(write, old_rows + sample, new_rows + sample, Compared::kByHashes) > 0)
      return std::nullopt;
  }
  return CountRowsNotIn(write, old_rows, new_rows, Compared::kByHashes);
}

void RemoveRange(TableWrite& write, const KeyRange& range, size_t key) {
  catalog::LiveFiles mixed{.deletes = range.files().deletes};
  for (size_t i = 0; i < range.files().data.size(); ++i) {
    const iceberg::ManifestEntry& entry = range.files().data[i];
    if (range.rows_by_file()[i] == entry.file.record_count) {
      write.staged.update.removed.push_back(entry.file.path);
    } else {
      mixed.data.push_back(entry);
    }
  }
  RewriteWithout(write, mixed, {range.Holds(engine::PositionalName(key)), {write.Fields()[key].id}},
                 engine::RowOrder::kAny);
  write.staged.removed_rows = range.old_rows();
  write.staged.leaves_no_other_rows = range.old_rows() == write.table.Rows();
}

}  // namespace

std::vector<iceberg::Field> ReplaceRange::TableFields(std::vector<iceberg::Field> result) const {
  cursor.Check(result);
  return result;
}

std::string ReplaceRange::Narrowing(const query::Context& context,
                                    const catalog::Object& target) const {
  return run.period ? NarrowToPeriod(context, target, cursor.key, *run.period)
                    : cursor.Narrowing(context, target, Cursor::Start::kAtMark);
}

void ReplaceRange::Write(TableWrite& write, const query::BoundQuery& rows) const {
  StagedWrite& staged = write.staged;
  AddRows(write, run.period ? TakePeriod(write, rows, cursor.key, *run.period)
                            : cursor.Take(write, rows, Cursor::Start::kAtMark));
  if (!write.HasOldRows()) return;
  const KeyRange range(write, cursor.key, run);
  if (range.old_rows() == 0) return;

  const size_t key = write.PositionOf(cursor.key);
  const std::string batch = ScanWritten(write, staged.update.files);
  // Rows above the table's highest key are new, so they make up for no lost ones.
  const std::string again = fmt::format("FROM ({}) WHERE {}", batch, range.IsReached());
  const KeyRange::NewRows new_rows = range.Survey(batch);
  const int64_t rows_again = new_rows.reached;
  const std::string old_rows = range.OldRows();
  const int64_t lost = range.old_rows() - rows_again;
  const std::optional<int64_t> gone = CountGoneRows(write, range, key, old_rows, again, lost);
  // Equal hashes are good enough for a report, but not for leaving the old rows in place.
  if (gone == 0 && lost == 0 && CountRowsNotIn(write, old_rows, again, Compared::kByValues) == 0) {
    *staged.rows -= rows_again;
    staged.update.files.clear();
    if (*staged.rows > 0)
      staged.update.files = WriteWithout(write, batch, range.IsReached(), engine::RowOrder::kAny);
    staged.leaves_no_other_rows = range.old_rows() == write.table.Rows();
    return;
  }
  range.WeighLoss(lost, new_rows);
  range.WeighStart(old_rows, new_rows);
  RemoveRange(write, range, key);
  if (lost <= 0 && (gone == 0 || !run.period)) return;
  staged.warnings.push_back(fmt::format(
      "{}; the table had {} with {}, and now has {}",
      gone ? fmt::format("removed {} that the result no longer has, or has with other values",
                         Count(*gone, "row"))
           : "replaced the range",
      Count(range.old_rows(), "row"), range.Describe(), WithThousands(*staged.rows)));
}

}  // namespace lakana::write
