#include "write/strategies/merge.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/sql/tokens.h"
#include "iceberg/file_column.h"
#include "iceberg/manifests/bounds.h"
#include "query/context.h"
#include "query/file_column.h"
#include "write/key_range.h"
#include "write/rewrite.h"
#include "write/row_comparison.h"
#include "write/unique_key.h"

namespace lakana::write {
namespace {

using engine::PositionalName;
using iceberg::DataFile;
using iceberg::Field;
using enum iceberg::TypeId;

bool MayHoldNull(const DataFile& file, const Field& field) {
  const auto nulls = file.null_counts.find(field.id);
  return nulls == file.null_counts.end() || nulls->second > 0;
}

// Whether the statistics prove that all values of `low` lie below all of `high`.
bool IsBelow(const DataFile& low, const DataFile& high, const Field& field) {
  const auto upper = low.upper_bounds.find(field.id);
  const auto lower = high.lower_bounds.find(field.id);
  if (upper == low.upper_bounds.end() || lower == high.lower_bounds.end()) return false;
  if (field.type.id == kString || field.type.id == kBinary) return upper->second < lower->second;
  if (!CanBeIncrementalKey(field.type)) return false;  // The bounds of floats omit NaN.
  const auto highest = iceberg::DecodeNumber(field.type, upper->second);
  const auto lowest = iceberg::DecodeNumber(field.type, lower->second);
  return highest && lowest && *highest < *lowest;
}

// Merges a batch into the table. The batch is the result, already written and added to the write,
// so that its query runs only once.
class Merger {
 public:
  Merger(TableWrite& write, const Merge& options, UniqueKey key)
      : write_(write), staged_(write.staged), options_(options), key_(std::move(key)) {}

  // Returns the rows that a backfill merges: those of its period, and the other rows of each key
  // that the table has in the period. Such a key has moved out of it, and must not be deleted.
  query::BoundQuery TakeBackfill(query::BoundQuery rows) {
    const std::string& cursor = options_.cursor.value().key;
    const std::string in_period =
        IsInPeriod(write_, rows, cursor, options_.run.period.value(), options_.deletes.flag);
    rows.sql = engine::SelectFrom(rows.sql, rows.columns.size(), "*");
    if (write_.HasOldRows()) range_.emplace(write_, cursor, options_.run);
    if (!range_ || range_->old_rows() == 0) {
      rows.sql = rows.sql.Wrap("", " WHERE " + in_period);
      return rows;
    }
    const auto old = [](size_t position) { return fmt::format("old{}", position); };
    const auto given = [&](size_t position) {
      return PositionalNameOf(rows, write_.Fields()[position].name);
    };
    rows.sql = rows.sql.Wrap(
        "SELECT given.* FROM (",
        fmt::format(") given LEFT JOIN (SELECT DISTINCT true, {} {}) keys(is_old, {}) ON {} WHERE "
                    "{} OR is_old",
                    key_.Columns(PositionalName), range_->OldRows(), key_.Columns(old),
                    key_.Matches(given, old), in_period));
    return rows;
  }

  // Notes whether a lookback takes totals again, which an input's lost rows would lower.
  void NoteQuery(const query::BoundQuery& rows) {
    if (!write_.whole_result || !options_.cursor || options_.cursor->lookback.empty()) return;
    const engine::TokenizedSql sql = engine::Tokenize(rows.sql.text());
    for (size_t i = 0; i < sql.tokens.size(); ++i)
      recomputes_groups_ = recomputes_groups_ || (sql.Is(i, "GROUP") && sql.Is(i + 1, "BY"));
  }

  // Takes the unchanged rows and the deletions out of the batch, and the changed and deleted rows
  // out of the table.
  void Run() {
    // Check this before the join, where a key that is repeated on both sides would multiply rows.
    KeepOneRowForEachKey();
    const std::string batch = Batch();
    const int64_t batch_rows = *staged_.rows;
    if (batch_rows == 0 && write_.HasOldRows()) options_.deletes.CheckEmptyResult();
    if (!options_.deletes.flag.empty()) {
      *staged_.rows -=
          write_
              .Query(fmt::format("SELECT count(*) FROM ({}) WHERE {}", batch, IsFlagged("")))[0][0]
              .get<int64_t>();
    }
    const int64_t live_rows = *staged_.rows;
    const catalog::LiveFiles candidates = FindCandidates();
    std::string unwanted = IsFlagged("");
    std::string matches;
    std::vector<size_t> touched;
    if (!candidates.data.empty()) {
      matches = FindMatches(candidates);
      touched = Tally(matches);
      unwanted +=
          " OR " + IsAtPlace(fmt::format("SELECT batch_file, batch_row FROM ({}) WHERE NOT changed",
                                         matches));
    }
    if (*staged_.rows == 0) {
      staged_.update.files.clear();
    } else if (*staged_.rows < batch_rows) {
      staged_.update.files = WriteWithout(write_, batch, unwanted, engine::RowOrder::kAny);
    }
    if (!touched.empty()) {
      RemovePlaces(write_, candidates, touched, fmt::format("FROM ({}) WHERE changed", matches),
                   key_.Ids());
    }
    if (write_.HasOldRows() && !staged_.taken) {
      const int64_t gained = *staged_.rows - *staged_.changed_rows - staged_.removed_rows;
      staged_.leaves_no_other_rows = write_.table.Rows() + gained == live_rows;
    }
  }

 private:
  std::string Batch() const { return ScanWritten(write_, staged_.update.files); }

  std::string Column(const std::string& name) const {
    return PositionalName(write_.PositionOf(name));
  }

  std::string IsFlagged(std::string_view qualifier) const {
    const std::string& flag = options_.deletes.flag;
    return flag.empty() ? "false" : fmt::format("coalesce({}{}, false)", qualifier, Column(flag));
  }

  void KeepOneRowForEachKey() {
    if (*staged_.rows == 0) return;
    std::optional<std::string> repeat = key_.FindRepeat(Batch(), PositionalName);
    if (repeat && options_.cursor) {
      const std::string latest = fmt::format(
          "FROM ({}) QUALIFY rank() OVER (PARTITION BY {} ORDER BY {} DESC NULLS LAST) = 1",
          Batch(), key_.Columns(PositionalName), Column(options_.cursor->key));
      staged_.update.files.clear();
      staged_.rows = 0;
      write_.Add(WriteWithout(write_, latest, "false", engine::RowOrder::kAny));
      repeat =
          key_.With(write_.PositionOf(options_.cursor->key)).FindRepeat(Batch(), PositionalName);
    }
    if (repeat) throw RepeatedKey(*repeat);
  }

  bool MayShareKey(const DataFile& a, const DataFile& b) const {
    return std::ranges::all_of(key_.positions(), [&](size_t position) {
      const Field& field = write_.Fields()[position];
      return (MayHoldNull(a, field) && MayHoldNull(b, field)) ||
             (!IsBelow(a, b, field) && !IsBelow(b, a, field));
    });
  }

  // Returns the table's files that may hold a key of the batch, or a key to delete.
  catalog::LiveFiles FindCandidates() const {
    if (!write_.HasOldRows()) return {};
    const bool takes_all = options_.deletes.DeletesMissing() || !options_.all_keys.empty();
    if (staged_.update.files.empty() && !takes_all && !range_) return {};
    catalog::LiveFiles files = catalog::ListFiles(write_.context.store, write_.table);
    if (takes_all) return files;
    std::set<std::string> in_range;
    for (size_t i = 0; range_ && i < range_->files().data.size(); ++i)
      in_range.insert(range_->files().data[i].file.path);
    std::erase_if(files.data, [&](const iceberg::ManifestEntry& entry) {
      return !in_range.contains(entry.file.path) &&
             std::ranges::none_of(staged_.update.files, [&](const DataFile& file) {
               return MayShareKey(entry.file, file);
             });
    });
    return files;
  }

  // Writes down where each pair of rows with one key lies, and returns a SELECT of that. A row
  // that is older than the table's counts as unchanged. A row that goes because the batch lacks its
  // key is listed too, with no place in the batch.
  std::string FindMatches(const catalog::LiveFiles& candidates) const {
    const std::vector<DataFile>& batch = staged_.update.files;
    std::vector<std::string> equal;
    std::vector<std::string> differences = {IsFlagged("b.")};
    for (size_t i = 0; i < write_.Fields().size(); ++i) {
      const Field& field = write_.Fields()[i];
      const std::string name = PositionalName(i);
      const bool in_key = key_.Has(i);
      if (!in_key && query::IsUnfilledFileColumn(field, batch)) continue;
      if (!in_key && field.name == iceberg::kFileColumn && !write_.compares_file_column) continue;
      if (!in_key || field.type.HoldsFloat())
        differences.push_back(Differs("o." + name, "b." + name, field.type));
      if (!in_key) continue;
      // Only `=` lets the engine skip row groups by the batch's keys.
      const bool nulls = std::ranges::any_of(
          batch, [&](const DataFile& file) { return MayHoldNull(file, field); });
      equal.push_back(fmt::format("o.{0} {1} b.{0}", name,
                                  nulls || field.type.HoldsFloat() ? "IS NOT DISTINCT FROM" : "="));
    }
    std::string changed = fmt::format("coalesce({}, false)", Join(differences, " OR "));
    std::string is_replaced = options_.deletes.DeletesMissing() ? "true" : "false";
    if (options_.cursor && !options_.is_filtered) {
      const std::string version = Column(options_.cursor->key);
      if (range_) is_replaced = range_->Holds("o." + version);
      changed +=
          fmt::format(" AND NOT coalesce(o.{0} > b.{0} AND NOT {1}, false)", version, is_replaced);
      // A row that no run has reached would raise the high-water mark past others. A later run
      // takes it.
      if (range_)
        changed +=
            fmt::format(" AND ({} OR NOT {})", IsFlagged("b."), range_->IsAhead("b." + version));
    }
    return SaveRows(
        write_,
        engine::SplicedSql(fmt::format(
            "SELECT b.__file AS batch_file, b.__row AS batch_row, o.__file AS old_file, o.__row AS "
            "old_row, b.__file IS NULL OR {} AS changed, b.__file IS NULL OR {} AS deletes FROM "
            "({}) o {}JOIN ({}) b ON {} WHERE b.__file IS NOT NULL OR {}{}",
            changed, IsFlagged("b."), ScanStored(write_, candidates),
            is_replaced == "false" ? "" : "LEFT ", Batch(), Join(equal, " AND "), is_replaced,
            UnlistedKeys(candidates))));
  }

  // Returns the rows to add to FindMatches for the keys that `all_keys` lacks. Only the keys'
  // columns are read.
  std::string UnlistedKeys(const catalog::LiveFiles& candidates) const {
    if (options_.all_keys.empty()) return "";
    const auto listed = [](size_t position) { return fmt::format("listed{}", position); };
    return fmt::format(
        " UNION ALL SELECT NULL, NULL, __file, __row, true, true FROM ({}) ANTI JOIN ({}) keys({}) "
        "ON {}",
        ScanStored(write_, candidates), options_.all_keys, key_.Columns(listed),
        key_.Matches(PositionalName, listed));
  }

  // Counts what the matches do to the table, and returns the positions of the files that they
  // touch.
  std::vector<size_t> Tally(const std::string& matches) {
    const Json found = write_.Query(fmt::format(
        "SELECT count(*) FILTER (NOT changed AND NOT deletes), count(*) FILTER (changed AND NOT "
        "deletes), count(*) FILTER (changed AND deletes), count(*) - count(batch_file), "
        "count(batch_file) - count(DISTINCT (batch_file << 40) + batch_row), "
        "coalesce(list(DISTINCT old_file) FILTER (changed), []) FROM ({})",
        matches))[0];
    if (found.at(4) != 0) RefuseSeveralMatches(matches);
    *staged_.rows -= found.at(0).get<int64_t>();
    staged_.changed_rows = found.at(1).get<int64_t>();
    staged_.removed_rows = found.at(2);
    if (range_ && !found.at(5).empty()) WeighBackfill(found.at(3));
    if (recomputes_groups_ && staged_.changed_rows > 0) WeighLookback();
    if (options_.deletes.DeletesMissing() || !options_.all_keys.empty())
      WarnOfManyMissing(write_, found.at(3), write_.table.Rows());
    if (range_ && staged_.removed_rows > 0) {
      staged_.warnings.push_back(fmt::format(
          "removed {} that the result no longer has, or marks as deleted; the table had {} with {}",
          Count(staged_.removed_rows, "row"), Count(range_->old_rows(), "row"),
          range_->Describe()));
    }
    return found.at(5);
  }

  // Joins the range's old rows to the batch by their keys, and by a comparison of their cursors.
  std::string JoinOldRows(const KeyRange& range, std::string_view kind,
                          std::string_view comparison) const {
    const auto of = [](std::string side) {
      return [side = std::move(side)](size_t position) { return side + PositionalName(position); };
    };
    return fmt::format("FROM ({0}) o {1} JOIN ({2}) b ON {3} AND o.{4} {5} b.{4}", range.OldRows(),
                       kind, Batch(), key_.Matches(of("o."), of("b.")),
                       Column(options_.cursor.value().key), comparison);
  }

  // The newest group is left out, since its input is often just the present day.
  void WeighLookback() const {
    const KeyRange range(write_, options_.cursor.value().key, options_.run);
    range.WeighStart(
        fmt::format("FROM ({}) WHERE {}", JoinOldRows(range, "SEMI", "="), range.IsPassed()),
        range.Survey(Batch()));
  }

  // `missing` counts the period's keys that the batch lacks.
  void WeighBackfill(int64_t missing) const {
    const KeyRange& range = range_.value();
    const KeyRange::NewRows batch = range.Survey(Batch());
    if (missing > 0) range.WeighLoss(missing, batch);
    range.WeighStart(JoinOldRows(range, "ANTI", "IS DISTINCT FROM"), batch);
    if (missing == 0 || write_.whole_result || options_.run.shrinking == Shrinking::kConfirmed)
      return;
    throw Unconfirmed(
        fmt::format("the table would lose {} of its {} with {}", WithThousands(missing),
                    Count(range.old_rows(), "row"), range.Describe()),
        "if those keys have only moved out of the period, return their rows too");
  }

  // The table repeats a key if its rows were written under a wider `unique_key`, or under none.
  [[noreturn]] void RefuseSeveralMatches(const std::string& matches) const {
    const std::string matched = fmt::format(
        "FROM ({}) JOIN ({}) ON __file = batch_file AND __row = batch_row", Batch(), matches);
    throw Error(ErrorKind::kQuery,
                "the unique_key is not unique in the table: one row would replace its " +
                    key_.FindRepeat(matched, PositionalName).value(),
                "restore the `unique_key` that the rows were written under, or rebuild the table "
                "with `lakana run --full-refresh`");
  }

  TableWrite& write_;
  StagedWrite& staged_;
  const Merge& options_;
  const UniqueKey key_;
  std::optional<KeyRange> range_;  // The period that a backfill replaces.
  bool recomputes_groups_ = false;
};

}  // namespace

std::vector<Field> Merge::TableFields(std::vector<Field> result) const {
  if (cursor) cursor->Check(result);
  for (const std::string& name : unique_key) FindKey(result, name, "unique_key");
  deletes.Check(result);
  return result;
}

std::string Merge::Narrowing(const query::Context& context, const catalog::Object& target) const {
  // A backfill looks outside its period for keys that have moved.
  return cursor && !run.period ? cursor->Narrowing(context, target, Cursor::Start::kAtMark) : "";
}

void Merge::Write(TableWrite& write, const query::BoundQuery& rows) const {
  StagedWrite& staged = write.staged;
  Merger merger(write, *this, UniqueKey(write, unique_key));
  if (cursor && run.period) {
    AddRows(write, merger.TakeBackfill(rows));
  } else {
    merger.NoteQuery(rows);
    AddRows(write,
            cursor && !is_filtered ? cursor->Take(write, rows, Cursor::Start::kAtMark) : rows);
  }
  if (staged.taken) {
    staged.taken->unique_key = unique_key;
    staged.taken->delete_flag = deletes.flag;
  }
  if (!staged.update.replace) staged.changed_rows = 0;
  merger.Run();
}

}  // namespace lakana::write
