#include "tasks/database_build.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "project/read/readers.h"
#include "query/context.h"
#include "sources/databases/snapshot.h"
#include "tasks/source_build.h"
#include "write/key_range.h"
#include "write/rewrite.h"

namespace lakana::tasks {
namespace {

using sources::RemoteColumn;

// A transaction's rows may appear well after the time or the number that it gave them.
constexpr const char* kTimeLookback = "1h";
constexpr int64_t kNumberLookback = 1000;
// The present Unix time, divided by this, is about an hour in any unit.
constexpr int64_t kHoursOfUnixTime = 500'000;

void RefuseLostZone(const RemoteColumn& column) {
  const auto leaf = [](const iceberg::Type& type) {
    return type.id == iceberg::TypeId::kList ? type.fields[0].type.id : type.id;
  };
  if (leaf(column.natural) != iceberg::TypeId::kTimestampTz ||
      leaf(column.type) != iceberg::TypeId::kTimestamp)
    return;
  throw Error(
      ErrorKind::kInvalid,
      fmt::format("column `{}` has a time zone in the database, which the type {} would lose",
                  column.name, column.type.ToString()),
      fmt::format("give it the type {} under `columns`, or convert it in a `query`",
                  column.natural.ToString()));
}

class DatabaseBuild {
 public:
  DatabaseBuild(const query::Context& context, const Build& build,
                const project::DatabaseSource& source, const catalog::Object& target,
                write::WriteOptions options, const Accumulation& known, sources::Snapshot& snapshot)
      : context_(context),
        build_(build),
        source_(source),
        target_(target),
        options_(std::move(options)),
        snapshot_(snapshot),
        scratch_(context, target),
        has_old_rows_(options_.KeepsRows() && scratch_.table.Rows() > 0),
        is_redefined_(known.last_code != CodeOfRows(build.manifest, build.asset)),
        selection_{sources::Relation{source.table, source.query}} {}

  write::StagedWrite Run() {
    ChooseColumns();
    const auto* incremental = build_.asset.As<project::Incremental>();
    if (incremental != nullptr) FollowCursor(*incremental);
    StoreComments();
    // The rows go straight into the table's files, unless the write may read them twice.
    const bool is_read_once =
        !build_.asset.Is<project::History>() && !build_.terms.period &&
        (!has_old_rows_ || (incremental == nullptr && !build_.asset.evolve_schema));
    write::StagedWrite staged;
    const auto stage = [&](const query::BoundQuery& rows) {
      staged = write::StageRows(context_, target_, rows, options_);
    };
    if (is_read_once) {
      LogRead(snapshot_.Stream(selection_, build_.log, stage));
    } else {
      const auto [rows, count] = Save(selection_);
      LogRead(count);
      stage(query::BindFiles(context_, rows));
    }
    WarnOfMissedKeys(staged);
    std::ranges::move(warnings_, std::back_inserter(staged.warnings));
    return staged;
  }

 private:
  void LogRead(int64_t rows) const { build_.log(fmt::format("read {}\n", Count(rows, "row"))); }

  // Returns a SELECT of a local copy of the rows, and their number.
  std::pair<std::string, int64_t> Save(const sources::Selection& selection) {
    std::string saved;
    const int64_t count = snapshot_.Stream(
        selection, build_.log,
        [&](const query::BoundQuery& rows) { saved = write::SaveRows(scratch_, rows.sql); });
    return {saved, count};
  }

  const RemoteColumn& ColumnNamed(const std::string& name, std::string_view setting) const {
    const std::vector<iceberg::Field> fields = sources::FieldsOf(selection_.columns);
    return selection_.columns[&write::FindKey(fields, name, setting) - fields.data()];
  }

  void ChooseColumns() {
    std::vector<RemoteColumn>& columns = selection_.columns =
        snapshot_.Describe(selection_.relation);
    for (RemoteColumn& column : columns) {
      const iceberg::Field* stored = iceberg::FindField(scratch_.old_fields, column.name);
      if (column.is_guess && has_old_rows_ && stored != nullptr) column.type = stored->type;
    }
    const std::vector<iceberg::Field> present = sources::FieldsOf(columns);
    std::vector<RemoteColumn> declared;
    for (const auto& [name, type] : source_.columns) {
      const iceberg::Field* field = iceberg::FindField(present, name);
      if (field == nullptr) {
        throw Error(
            ErrorKind::kInvalid,
            fmt::format("`columns` gives a type for `{}`, which the database's {} doesn't have",
                        name, source_.table.empty() ? "result" : "table"),
            iceberg::SuggestField(present, name));
      }
      RemoteColumn& column = columns[field - present.data()];
      column.type = ingest::ParseColumnType(type);
      RefuseLostZone(column);
      declared.push_back(column);
    }
    if (source_.skips_other_columns) columns = std::move(declared);
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const RemoteColumn& column : columns) names.push_back(column.name);
    if (auto error = project::FindUndescribedColumns(build_.asset, names)) throw std::move(*error);
  }

  void StoreComments() {
    options_.strategy.write = [this, inner = options_.strategy.write](
                                  write::TableWrite& write, const query::BoundQuery& rows) {
      auto& docs = write.staged.update.docs.emplace();
      for (const RemoteColumn& column : selection_.columns) {
        const iceberg::Field* field = iceberg::FindField(write.Fields(), column.name);
        if (field != nullptr && !column.comment.empty()) docs[field->id] = column.comment;
      }
      inner(write, rows);
    };
  }

  // Returns the text of a constant, as a database reads it. The sessions are in UTC.
  std::string TextOf(const std::string& constant) const {
    const std::string text = scratch_.Query(fmt::format("SELECT ({})::VARCHAR", constant))[0][0];
    return text.substr(0, text.find('+'));
  }

  // Returns when the table last took rows. Compaction doesn't count.
  int64_t LastWrittenAt() const {
    const iceberg::Snapshot* last = scratch_.table.CurrentSnapshot();
    while (last->summary.at("operation") == "replace") {
      const iceberg::Snapshot* parent = scratch_.table.FindSnapshot(last->parent_id.value_or(0));
      if (parent == nullptr) break;
      last = parent;
    }
    return last->timestamp_ms;
  }

  // One wrong date would otherwise hide every change until then. A local time may be ahead of UTC.
  bool StartsInFuture(const iceberg::Field& key, const std::string& lowest) {
    if (key.type.IsNumeric() ||
        scratch_.Query(fmt::format(
            "SELECT {} > TIMESTAMPTZ '{}' + INTERVAL {} HOUR", lowest, FormatTime(LastWrittenAt()),
            key.type.id == iceberg::TypeId::kTimestampTz ? 0 : 14))[0][0] == false)
      return false;
    warnings_.push_back(fmt::format(
        "the table's highest `{}` lies in the future, so {}; correct that row in the database",
        key.name,
        build_.asset.As<project::Incremental>()->unique_key.empty()
            ? "new rows before it are skipped until a full refresh"
            : "the run read every row"));
    return true;
  }

  // Whether the rows below the cursor may differ from the table's, since the source has changed.
  bool MayDifferBelowCursor(const project::Incremental& keys) {
    const auto added = std::ranges::find_if(selection_.columns, [&](const RemoteColumn& column) {
      return iceberg::FindField(scratch_.old_fields, column.name) == nullptr;
    });
    if (added == selection_.columns.end() && !is_redefined_) return false;
    if (keys.unique_key.empty()) {
      warnings_.push_back(fmt::format(
          "{}, but only recent rows were read; `lakana run --full-refresh` reads the older ones",
          is_redefined_ ? "the source's definition has changed"
                        : fmt::format("the column `{}` is new", added->name)));
    }
    return true;
  }

  std::string DefaultLookback(const RemoteColumn& column, const iceberg::Field* stored) const {
    if (!column.type.IsNumeric()) return kTimeLookback;
    const auto mark = has_old_rows_ && stored != nullptr && stored->type.IsNumeric()
                          ? write::LowestWantedKey(context_, scratch_.table, *stored, "")
                          : std::nullopt;
    return scratch_.Query(fmt::format("SELECT greatest({}, TRY_CAST({} / {} AS BIGINT))::VARCHAR",
                                      kNumberLookback, mark.value_or("0"), kHoursOfUnixTime))[0][0];
  }

  void FollowCursor(const project::Incremental& keys) {
    const RemoteColumn& column = ColumnNamed(keys.incremental_key, "incremental_key");
    write::Cursor cursor{keys.incremental_key, keys.lookback};
    const iceberg::Field* stored = iceberg::FindField(scratch_.old_fields, cursor.key);
    if (cursor.lookback.empty()) cursor.lookback = DefaultLookback(column, stored);
    cursor.Check(sources::FieldsOf(selection_.columns));
    const bool continues = has_old_rows_ && !build_.terms.period && stored != nullptr &&
                           iceberg::IsSameOrWider(stored->type, column.type);
    std::optional<std::string> lowest;
    if (continues)
      lowest = write::LowestWantedKey(context_, scratch_.table, *stored, cursor.lookback);
    if (lowest && (StartsInFuture(*stored, *lowest) || MayDifferBelowCursor(keys)) &&
        !keys.unique_key.empty())
      lowest.reset();
    if (lowest) selection_.range = sources::CursorRange{column, TextOf(*lowest)};
    keys.unique_key.empty() ? AppendRecent(cursor, lowest) : MergeRecent(keys, cursor, continues);
  }

  void MergeRecent(const project::Incremental& keys, const write::Cursor& cursor, bool continues) {
    write::Merge merge{keys.unique_key, cursor, write::Deletes{keys.deletes.delete_when},
                       build_.terms};
    merge.is_filtered = continues;
    if (const write::Deletes deletes = keys.deletes.ForWrite();
        continues && deletes.DeletesMissing()) {
      sources::Selection all{selection_.relation};
      for (const std::string& name : keys.unique_key)
        all.columns.push_back(ColumnNamed(name, "unique_key"));
      const auto [rows, count] = Save(all);
      if (count == 0) deletes.CheckEmptyResult();
      build_.log(fmt::format("read the keys of {}\n", Count(count, "row")));
      merge.all_keys = rows;
      if (deletes.flag.empty()) all_keys_ = std::pair(rows, count);
    }
    options_.strategy = merge;
  }

  // Rows that share a cursor value can't be told apart without a key, so they are replaced
  // together. The table's rows with any other value stay, as in an append.
  void AppendRecent(const write::Cursor& cursor, const std::optional<std::string>& lowest) {
    const write::ReplaceRange replace{cursor, build_.terms};
    options_.strategy = replace;
    if (const auto& period = build_.terms.period) {
      const RemoteColumn& column = ColumnNamed(cursor.key, "incremental_key");
      const iceberg::Field key{0, column.name, column.type};
      selection_.range = sources::CursorRange{column, TextOf(write::BoundSql(period->from, key)),
                                              TextOf(write::BoundSql(period->to, key))};
      return;
    }
    options_.strategy.write = [this, replace, lowest](write::TableWrite& write,
                                                      query::BoundQuery rows) {
      if (write.HasOldRows()) rows.sql = WithOtherOldRows(write, rows, replace.cursor.key, lowest);
      replace.Write(write, rows);
    };
  }

  engine::SplicedSql WithOtherOldRows(const write::TableWrite& write, const query::BoundQuery& rows,
                                      const std::string& key,
                                      const std::optional<std::string>& lowest) {
    const std::string old =
        write::ScanStored(write, catalog::ListFiles(context_.store, write.table));
    const std::string old_key = engine::PositionalName(write.PositionOf(key));
    const std::string given_keys =
        fmt::format("SELECT {} AS given_key FROM ({})", engine::QuoteName(key), rows.sql.text());
    const int64_t undated =
        write.Query(fmt::format("SELECT (SELECT count(*) FROM ({}) WHERE given_key IS NULL) - "
                                "(SELECT count(*) FROM ({}) WHERE {} IS NULL)",
                                given_keys, old, old_key))[0][0];
    if (undated > 0) {
      warnings_.push_back(fmt::format(
          "skipped {} whose `{}` is NULL; with a `unique_key`, such rows are read in every run",
          Count(undated, "new row"), key));
    }
    std::vector<std::string> items;
    items.reserve(rows.columns.size());
    for (const engine::Column& column : rows.columns)
      items.push_back(engine::PositionalName(write.PositionOf(column.name)));
    return rows.sql.Wrap(
        "(",
        fmt::format(
            ") UNION ALL SELECT {0} FROM ({1}) ANTI JOIN ({2}) ON {3} = given_key WHERE {3} {4}",
            Join(items, ", "), old, given_keys, old_key, lowest ? ">= " + *lowest : "IS NOT NULL"));
  }

  // The list of keys also shows whether a row came too late for the lookback.
  void WarnOfMissedKeys(const write::StagedWrite& staged) {
    if (!all_keys_) return;
    const int64_t has = scratch_.table.Rows() + staged.rows.value_or(0) -
                        staged.changed_rows.value_or(0) - staged.removed_rows;
    if (all_keys_->second <= has) return;
    const int64_t keys = scratch_.Query(
        fmt::format("SELECT count(*) FROM (SELECT DISTINCT * FROM ({}))", all_keys_->first))[0][0];
    if (keys <= has) return;
    warnings_.push_back(
        fmt::format("the table lacks {} that came later than `lookback` allows; `lakana run "
                    "--full-refresh` gets "
                    "them, and a longer `lookback` takes more of them in future",
                    Count(keys - has, "row")));
  }

  const query::Context& context_;
  const Build& build_;
  const project::DatabaseSource& source_;
  const catalog::Object& target_;
  write::WriteOptions options_;
  sources::Snapshot& snapshot_;
  write::TableWrite scratch_;  // It is never staged. It has the old table, and keeps saved rows.
  const bool has_old_rows_;
  const bool is_redefined_;  // Whether its table, its query or its types have changed.
  sources::Selection selection_;
  std::optional<std::pair<std::string, int64_t>> all_keys_;  // As Save returns them.
  std::vector<std::string> warnings_;
};

}  // namespace

write::StagedWrite BuildDatabaseSource(const query::Context& context, const Build& build,
                                       const project::DatabaseSource& source,
                                       const catalog::Object& target, write::WriteOptions options,
                                       const Accumulation& known) {
  write::StagedWrite staged;
  WithReach(context, [&](const sources::Reach& reach) {
    sources::Snapshot::Read(
        context, {source.connection, source.file}, reach, [&](sources::Snapshot& snapshot) {
          staged =
              DatabaseBuild(context, build, source, target, std::move(options), known, snapshot)
                  .Run();
        });
  });
  return staged;
}

}  // namespace lakana::tasks
