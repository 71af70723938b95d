#include "write/strategies/history.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/clock.h"
#include "base/error_code.h"
#include "base/json.h"
#include "base/lookup.h"
#include "base/text.h"
#include "engine/digest.h"
#include "engine/types/table_types.h"
#include "iceberg/file_column.h"
#include "query/context.h"
#include "query/file_column.h"
#include "write/cursor.h"
#include "write/rewrite.h"
#include "write/row_comparison.h"
#include "write/unique_key.h"

namespace lakana::write {
namespace {

using engine::PositionalName;
using iceberg::Field;

// In a snapshot's summary: the ids of the columns by which its current versions are unique. The
// next snapshot doesn't inherit it, so whatever another writer leaves is checked.
constexpr const char* kCurrentKeyProperty = "history-key-field-ids";

// In the queries below, a row of the result and its key's current version stand side by side.
std::string GivenColumn(size_t position) { return fmt::format("given{}", position); }
std::string CurrentColumn(size_t position) { return fmt::format("current{}", position); }

class VersionWriter {
 public:
  VersionWriter(TableWrite& write, const History& options, const query::BoundQuery& rows)
      : write_(write),
        options_(options),
        rows_(rows),
        key_(write, options.unique_key),
        valid_from_(write.PositionOf(kValidFrom)),
        valid_to_(write.PositionOf(kValidTo)),
        run_time_(fmt::format("TIMESTAMPTZ '{}'", FormatTime(options.run_time))) {
    if (!options.changed_at.empty()) changed_at_ = write.PositionOf(options.changed_at);
    if (write.HasOldRows()) ListVersions();
  }

  void Run() {
    RefuseSeveralCurrentVersions();
    std::string pairs = Compare(/*keeps_equal_rows=*/false);
    // A bit for each version finds those that were matched twice, in a fifth of DISTINCT's time.
    const Json found = write_.Query(fmt::format(
        "SELECT coalesce(sum(#1), 0)::BIGINT, coalesce(sum(#2), 0)::BIGINT, coalesce(sum(#3), "
        "0)::BIGINT, coalesce(sum(#4), 0)::BIGINT, coalesce(sum(#5), 0)::BIGINT FROM (SELECT "
        "count(__is_given), count(*) FILTER (__differs), count(__row) - "
        "bit_count(bitstring_agg(__row & 65535, 0, 65535)), count(*) - count(__is_given), "
        "count(__row) FROM ({}) GROUP BY __file, __row >> 16)",
        pairs))[0];
    if (found.at(0) == 0 && found.at(1) != 0) options_.deletes.CheckEmptyResult();
    WarnOfManyMissing(write_, found.at(3), found.at(4).get<int64_t>() - found.at(2).get<int64_t>());
    const bool repeats_current_key = found.at(2) != 0;
    if (found.at(1) == 0 && !repeats_current_key) return;
    // A row that equals the current version may follow one of the same key that doesn't.
    if (repeats_current_key) pairs = Compare(/*keeps_equal_rows=*/true);
    std::string differing = WithCurrentValues(fmt::format("FROM ({}) WHERE __differs", pairs));
    if (write_.HasOldRows()) differing = SaveRows(write_, engine::SplicedSql(differing));
    CheckRows(differing);

    std::string events = Dated(differing);
    if (write_.HasOldRows()) events = SaveRows(write_, engine::SplicedSql(events));
    if (write_.HasOldRows() && changed_at_) WarnOfLateRows(events);
    Apply(repeats_keys_ ? SaveRows(write_, engine::SplicedSql(Steps(events))) : Steps(events));
  }

 private:
  void ListVersions() {
    const catalog::LiveFiles all = catalog::ListFiles(write_.context.store, write_.table);
    current_.deletes = closed_.deletes = all.deletes;
    for (const iceberg::ManifestEntry& entry : all.data) {
      const auto nulls = entry.file.null_counts.find(write_.Fields()[valid_to_].id);
      const bool is_unknown = nulls == entry.file.null_counts.end();
      if (is_unknown || nulls->second > 0) current_.data.push_back(entry);
      if (is_unknown || nulls->second < entry.file.record_count) closed_.data.push_back(entry);
    }
  }

  std::string CurrentVersions() const {
    return fmt::format("FROM ({}) WHERE {} IS NULL", ScanStored(write_, current_),
                       PositionalName(valid_to_));
  }

  std::string ClosedVersions() const {
    return fmt::format("FROM ({}) WHERE {} IS NOT NULL", ScanStored(write_, closed_),
                       PositionalName(valid_to_));
  }

  std::string KeyIds() const { return fmt::format("{}", fmt::join(key_.Ids(), ",")); }

  void RefuseSeveralCurrentVersions() const {
    if (current_.data.empty() ||
        ValueOrEmpty(write_.table.CurrentSnapshot()->summary, kCurrentKeyProperty) == KeyIds())
      return;
    const auto repeat = key_.FindRepeat(CurrentVersions(), PositionalName);
    if (!repeat) return;
    throw Error(ErrorKind::kQuery,
                "the unique_key is not unique among the current versions: the table has " + *repeat,
                "restore the `unique_key` that the versions were written under, or undo the write "
                "that repeated the key with `lakana table restore`");
  }

  bool IsCompared(size_t position) const {
    const Field& field = write_.Fields()[position];
    const auto is_named = [&](const std::string& name) {
      return FoldColumn(name) == FoldColumn(field.name);
    };
    return position != valid_from_ && position != valid_to_ && position != changed_at_ &&
           (!key_.Has(position) || field.type.HoldsFloat()) && !is_named(options_.deletes.flag) &&
           std::ranges::none_of(options_.ignore_changes, is_named) &&
           (field.name != iceberg::kFileColumn ||
            (write_.compares_file_column && query::HasFileColumn(rows_.columns)));
  }

  // Returns the condition that a row of the result differs from the row that `other` names.
  std::string DiffersFrom(const ColumnNamer& other) const {
    std::vector<std::string> differences = {"false"};
    for (size_t i = 0; i < write_.Fields().size(); ++i) {
      if (IsCompared(i))
        differences.push_back(Differs(GivenColumn(i), other(i), write_.Fields()[i].type));
    }
    return fmt::format("coalesce({}, false)", Join(differences, " OR "));
  }

  std::string IsFlagged() const {
    const std::string& flag = options_.deletes.flag;
    return flag.empty() ? "false"
                        : fmt::format("coalesce({}, false)", GivenColumn(write_.PositionOf(flag)));
  }

  // Returns the result, with the types that the table stores.
  engine::SplicedSql GivenRows() const {
    std::vector<std::string> values;
    for (const Field& field : write_.Fields())
      values.push_back(engine::ExactCast("NULL", {"NULL"}, field.type, field.name));
    for (size_t i = 0; i < rows_.columns.size(); ++i) {
      const size_t position = write_.PositionOf(rows_.columns[i].name);
      const Field& field = write_.Fields()[position];
      values[position] =
          engine::ExactCast(PositionalName(i), rows_.columns[i].type, field.type, field.name);
    }
    for (size_t i = 0; i < values.size(); ++i) values[i] += " AS " + GivenColumn(i);
    return engine::SelectFrom(rows_.sql, rows_.columns.size(),
                              Join(values, ", ") + ", true AS __is_given");
  }

  std::string Digest(const ColumnNamer& name) const {
    std::vector<std::string> values;
    for (size_t i = 0; i < write_.Fields().size(); ++i) {
      if (IsCompared(i)) AddIdentifyingValues(name(i), write_.Fields()[i].type, values);
    }
    return engine::DigestSql(values);
  }

  // Runs the query, and pairs its rows with the places of the current versions. The join holds only
  // the versions' keys and digests, since it takes three times as long once it spills to disk. Of a
  // pair that doesn't differ, only the place is saved, which is enough to notice a repeated key.
  std::string Compare(bool keeps_equal_rows) const {
    std::vector<std::string> items = {"__file", "__row", "__is_given", "__differs"};
    for (size_t i = 0; i < write_.Fields().size(); ++i) {
      if (i != valid_from_ && i != valid_to_)
        items.push_back(fmt::format("CASE WHEN __differs THEN {0} END AS {0}", GivenColumn(i)));
    }
    const std::string differs =
        keeps_equal_rows || !write_.HasOldRows()
            ? "true"
            : fmt::format("__is_given IS NULL OR {} OR __digest IS DISTINCT FROM {}", IsFlagged(),
                          Digest(GivenColumn));
    return SaveRows(
        write_, GivenRows().Wrap(
                    fmt::format("SELECT {} FROM (SELECT *, {} AS __differs FROM (",
                                Join(items, ", "), differs),
                    fmt::format(") {} JOIN (SELECT __file, __row, {}, {} AS __digest {}) ON {})",
                                options_.deletes.DeletesMissing() ? "FULL" : "LEFT",
                                key_.Columns(PositionalName), Digest(PositionalName),
                                CurrentVersions(), key_.Matches(GivenColumn, PositionalName))));
  }

  // Adds the values of each pair's current version. A key that the result lacks is taken from it.
  std::string WithCurrentValues(const std::string& pairs) const {
    std::vector<std::string> items = {"__file", "__row", "__is_given"};
    for (size_t i = 0; i < write_.Fields().size(); ++i) {
      if (i == valid_to_) continue;
      items.push_back(PositionalName(i) + " AS " + CurrentColumn(i));
      if (i == valid_from_) continue;
      items.push_back(key_.Has(i) ? fmt::format("CASE WHEN __is_given THEN {0} ELSE {1} END AS {0}",
                                                GivenColumn(i), PositionalName(i))
                                  : GivenColumn(i));
    }
    return fmt::format("SELECT {} FROM ({}) LEFT JOIN (FROM ({}) WHERE {}) USING (__file, __row)",
                       Join(items, ", "), pairs, ScanStored(write_, current_),
                       IsAtPlace("SELECT __file, __row " + pairs));
  }

  // Refuses rows that can't be put in order, and notes whether any key has several.
  void CheckRows(const std::string& differing) {
    if (changed_at_) {
      const int64_t undated =
          write_.Query(fmt::format("SELECT count(*) FROM ({}) WHERE __is_given AND {} IS NULL",
                                   differing, GivenColumn(*changed_at_)))[0][0];
      if (undated > 0) {
        throw Error(ErrorKind::kQuery,
                    fmt::format("the changed_at `{}` is NULL in {} of the result",
                                options_.changed_at, Count(undated, "new or changed row")),
                    "give every row a time, as in `coalesce(updated_at, created_at)`");
      }
    }
    const auto repeat = key_.FindRepeat(differing, GivenColumn);
    if (!repeat) return;
    if (!changed_at_) throw RepeatedKey(*repeat);
    if (const auto tie = key_.With(*changed_at_).FindRepeat(differing, GivenColumn))
      throw RepeatedKey(*tie);
    repeats_keys_ = true;
  }

  // Adds to each pair: `__is_gone`, if it deletes its key; `__time`, which orders a key's pairs;
  // `__is_late`, if the table has a later state of the key; and `__at`, when it takes effect. That
  // is never before the last start or end of one of the key's versions, so no two overlap.
  std::string Dated(const std::string& differing) const {
    const std::string ends = fmt::format(
        "SELECT {0}, max({1}) AS __ended FROM ({2}) SEMI JOIN (SELECT {3} FROM ({4}) WHERE __file "
        "IS NULL) ON {5} GROUP BY {0}",
        key_.Columns(PositionalName), PositionalName(valid_to_), ClosedVersions(),
        key_.Columns(GivenColumn), differing, key_.Matches(GivenColumn, PositionalName));
    std::string time = run_time_;
    std::string is_early = "false";
    if (changed_at_) {
      const std::string given = GivenColumn(*changed_at_);
      time = fmt::format("coalesce({}::TIMESTAMPTZ, {})", given, run_time_);
      is_early = fmt::format("coalesce({0} < {1}, {0} < __ended, false)", given,
                             CurrentColumn(*changed_at_));
    }
    // A result that lists every key shows that this one is back, however old its row is.
    const char* returns = options_.deletes.DeletesMissing()
                              ? "__is_early AND __is_newest AND __file IS NULL AND NOT __is_gone"
                              : "false";
    return fmt::format(
        "SELECT *, __is_early AND NOT ({0}) AS __is_late, greatest(CASE WHEN {0} THEN {1} ELSE "
        "__time END, {2}, __ended) AS __at FROM (SELECT pairs.*, __ended, __is_given IS NULL OR "
        "{3} AS __is_gone, {4} AS __time, {5} AS __is_early, {6} AS __is_newest FROM ({7}) pairs "
        "LEFT JOIN ({8}) ON {9})",
        returns, run_time_, CurrentColumn(valid_from_), IsFlagged(), time, is_early,
        repeats_keys_
            ? fmt::format("{0} = max({0}) OVER (PARTITION BY {1})", time, key_.Columns(GivenColumn))
            : "true",
        differing, ends, key_.Matches(GivenColumn, PositionalName));
  }

  // Returns the condition that an event would change its key's current state.
  std::string ChangesCurrent() const {
    return fmt::format("CASE WHEN __file IS NULL THEN NOT __is_gone ELSE __is_gone OR {} END",
                       DiffersFrom(CurrentColumn));
  }

  // A result may be a log of all changes, so the older rows that the table has recorded are fine.
  void WarnOfLateRows(const std::string& events) const {
    const std::string late = fmt::format("FROM ({}) WHERE __is_late", events);
    std::string sql =
        fmt::format("SELECT count(*) FROM ({}) WHERE __is_newest AND {}", late, ChangesCurrent());
    if (repeats_keys_) {
      const std::string time = PositionalName(changed_at_.value());
      sql = fmt::format(
          "SELECT ({0}) + count(*) FROM (SELECT 1 FROM ({1} AND NOT __is_newest) LEFT JOIN ({2}) "
          "ON {3} GROUP BY {4}, __time, __is_gone HAVING CASE WHEN __is_gone THEN bool_or({5} < "
          "__time AND __time < {6}) ELSE NOT coalesce(bool_or({7} = __time OR ({7} <= __time AND "
          "__time <= {6} AND NOT {8})), false) END)",
          sql, late, ClosedVersions(), key_.Matches(GivenColumn, PositionalName),
          key_.Columns(GivenColumn), PositionalName(valid_from_), PositionalName(valid_to_), time,
          DiffersFrom(PositionalName));
    }
    const int64_t rows = write_.Query(sql)[0][0];
    if (rows == 0) return;
    write_.staged.warnings.push_back(
        fmt::format("left out {} whose `{}` is before their key's last change, since a history "
                    "doesn't rewrite its past",
                    Count(rows, "late row"), options_.changed_at));
  }

  // Returns the events that change their key's state. `__until` is when the next one does, and
  // `__is_first` marks the one that follows the table's state.
  std::string Steps(const std::string& events) const {
    if (!repeats_keys_) {
      return fmt::format(
          "SELECT *, NULL::TIMESTAMPTZ AS __until, true AS __is_first FROM ({}) WHERE NOT "
          "__is_late AND {}",
          events, ChangesCurrent());
    }
    const auto previous = [](size_t i) { return fmt::format("(lag({}) OVER w)", GivenColumn(i)); };
    return fmt::format(
        "SELECT *, lead(__at) OVER v AS __until, row_number() OVER v = 1 AS __is_first FROM (FROM "
        "({0}) WHERE NOT __is_late WINDOW w AS ({1}) QUALIFY CASE WHEN row_number() OVER w = 1 "
        "THEN {2} ELSE __is_gone <> lag(__is_gone) OVER w OR (NOT __is_gone AND {3}) END) "
        "WINDOW v AS ({1})",
        events, fmt::format("PARTITION BY {} ORDER BY __time", key_.Columns(GivenColumn)),
        ChangesCurrent(), DiffersFrom(previous));
  }

  // Returns a SELECT of versions, with the table's columns by position.
  std::string Versions(const ColumnNamer& values, const std::string& from, const std::string& to,
                       const std::string& steps) const {
    std::vector<std::string> items;
    for (size_t i = 0; i < write_.Fields().size(); ++i) items.push_back(values(i));
    items[valid_from_] = from;
    items[valid_to_] = to;
    for (size_t i = 0; i < items.size(); ++i) items[i] += " AS " + PositionalName(i);
    return fmt::format("SELECT {} {}", Join(items, ", "), steps);
  }

  void Apply(const std::string& steps) const {
    const std::string closing =
        fmt::format("FROM ({}) WHERE __is_first AND __file IS NOT NULL", steps);
    const std::string starting = fmt::format("FROM ({}) WHERE NOT __is_gone", steps);
    const Json closed = write_.Query(
        fmt::format("SELECT count(*), list(DISTINCT __file), count(*) FILTER (__at = {}) {}",
                    CurrentColumn(valid_from_), closing))[0];
    const auto add = [&](const std::string& versions) {
      write_.Add(WriteWithout(write_, versions, "false", engine::RowOrder::kAny));
    };
    add(Versions(GivenColumn, "__at", "__until", starting + " AND __until IS NULL"));
    StagedWrite& staged = write_.staged;
    staged.removed_rows = closed.at(0);
    if (staged.removed_rows > 0 || repeats_keys_) {
      add(Versions(CurrentColumn, CurrentColumn(valid_from_), "__at", closing) + " UNION ALL " +
          Versions(GivenColumn, "__at", "__until", starting + " AND __until IS NOT NULL"));
      *staged.rows -= staged.removed_rows;
    }
    if (!staged.update.files.empty()) staged.update.properties[kCurrentKeyProperty] = KeyIds();
    if (staged.removed_rows == 0) return;
    RemovePlaces(write_, current_, closed.at(1),
                 "SELECT __file AS old_file, __row AS old_row " + closing,
                 key_.With(valid_to_).Ids());
    if (closed.at(2) == 0 || !changed_at_) return;
    staged.warnings.push_back(
        fmt::format("closed {} at the time of its start, since the row changed but its `{}` is no "
                    "later",
                    Count(closed.at(2).get<int64_t>(), "version"), options_.changed_at));
  }

  TableWrite& write_;
  const History& options_;
  const query::BoundQuery& rows_;
  const UniqueKey key_;
  const size_t valid_from_;
  const size_t valid_to_;
  const std::string run_time_;
  std::optional<size_t> changed_at_;
  catalog::LiveFiles current_;  // The files that may hold current versions.
  catalog::LiveFiles closed_;   // The files that may hold closed versions.
  bool repeats_keys_ = false;
};

void CheckChangedAt(const std::vector<Field>& result, const std::string& name) {
  using iceberg::TypeId;
  const iceberg::Type& type = FindKey(result, name, "changed_at").type;
  if (type.id == TypeId::kDate || type.id == TypeId::kTimestamp || type.id == TypeId::kTimestampTz)
    return;
  throw Error(ErrorKind::kQuery,
              fmt::format("the changed_at `{}` has type {}, but must be a date or a timestamp",
                          name, type.ToString()),
              "cast it, or remove `changed_at` to date each version by its run")
      .With(ErrorCode::kBadSetting, "changed_at=" + name);
}

}  // namespace

std::vector<Field> History::TableFields(std::vector<Field> result) const {
  for (const std::string& name : unique_key) FindKey(result, name, "unique_key");
  for (const std::string& name : ignore_changes) FindKey(result, name, "ignore_changes");
  if (!changed_at.empty()) CheckChangedAt(result, changed_at);
  deletes.Check(result);
  for (const char* name : {kValidFrom, kValidTo}) {
    if (const Field* taken = iceberg::FindField(result, name)) {
      throw Error(ErrorKind::kQuery,
                  fmt::format("the result has a column `{}`, but a history adds its own", name),
                  "rename the column, or leave it out")
          .With(ErrorCode::kBadColumnName, taken->name);
    }
    Field& added = result.emplace_back();
    added.name = name;
    added.type.id = iceberg::TypeId::kTimestampTz;
  }
  return result;
}

void History::Write(TableWrite& write, const query::BoundQuery& rows) const {
  // A change of type would blank these columns, and every closed version would become current.
  for (const char* name : {kValidFrom, kValidTo}) {
    if (!write.HasOldRows() ||
        write.Fields()[write.PositionOf(name)].id <= write.table.last_column_id)
      continue;
    throw Error(ErrorKind::kQuery,
                fmt::format("the table has no `{}` of type timestamptz to continue from", name),
                "give it `valid_from` and `valid_to` of that type, or neither");
  }
  if (!changed_at.empty())
    write.staged.derived = {{kValidFrom, changed_at}, {kValidTo, changed_at}};
  VersionWriter(write, *this, rows).Run();
}

}  // namespace lakana::write
