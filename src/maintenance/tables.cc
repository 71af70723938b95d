#include "maintenance/tables.h"

#include <algorithm>

#include "access/audit.h"
#include "base/clock.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/settings.h"
#include "base/text.h"
#include "catalog/publish.h"
#include "catalog/retry.h"
#include "catalog/tables/history.h"
#include "catalog/tables/table_files.h"
#include "catalog/undrop.h"
#include "maintenance/compaction.h"

namespace lakana::maintenance {
namespace {

using catalog::Object;
using iceberg::TableMetadata;

constexpr int64_t kDayMs = 86'400'000;

// The error that postpones a table's maintenance until the next round.
Error Postponed(std::string why) { return {ErrorKind::kConflict, std::move(why)}; }

// A task publishes against the version that it started from, so that must not change under it.
void GiveWayToRuns(db::Transaction& tx, const query::Context& context, const Object& table) {
  const std::string key = FoldName(table.name);
  if (tx.QueryOne(
          "SELECT 1 FROM runs r WHERE r.environment_id = ? AND r.finished_at IS NULL AND ("
          "EXISTS (SELECT 1 FROM tasks t WHERE t.run_id = r.id AND t.name_key = ? AND "
          "t.state = 'running') OR "
          "EXISTS (SELECT 1 FROM staged_changes s WHERE s.run_id = r.id AND s.name_key = ?))",
          {context.environment.id, key, key})) {
    throw Postponed("a run is writing it");
  }
}

catalog::Retention ChooseRetention(const Settings& settings, const TableMetadata& metadata,
                                   const TableOptions& options) {
  constexpr int64_t kMostDays = 1'000'000;
  const auto in_ms = [](int64_t days) { return std::min(days, int64_t{kMostDays}) * kDayMs; };
  catalog::Retention retention = catalog::RetentionOf(
      metadata, {in_ms(settings.maintenance_keep_days), settings.maintenance_keep_last});
  if (options.keep_days) retention.max_age_ms = in_ms(*options.keep_days);
  if (options.keep_last) retention.keep_last = *options.keep_last;
  return retention;
}

class Upkeep {
 public:
  Upkeep(const query::Context& context, Object table, const TableOptions& options,
         TableReport& report)
      : context_(context), options_(options), report_(report), table_(std::move(table)) {}

  // A table that can't be read keeps all its snapshots, since one may be needed to restore it.
  void Run() {
    Load();
    if (!table_.IsView()) Compact();
    Retry([&] { Expire(); });
  }

 private:
  void Load() {
    context_.database.Read([&](db::Transaction& tx) {
      const auto now = catalog::FindObject(tx, context_.environment, table_.name);
      if (!now || now->id != table_.id) throw Postponed("it was deleted or renamed meanwhile");
      table_ = *now;
      GiveWayToRuns(tx, context_, table_);
    });
    metadata_ = catalog::LoadMetadata(context_.store, table_);
    report_.kept_snapshots = std::ssize(metadata_.snapshots);
  }

  void Retry(const std::function<void()>& work) {
    try {
      catalog::RetryOnConflict([&](bool is_retry) {
        if (is_retry) Load();
        work();
      });
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kCommitConflict) throw;
      throw Postponed("it kept conflicting with other writers");
    }
  }

  void Compact() {
    Compaction compaction(context_, table_, metadata_, options_.is_routine);
    if (compaction.OldFiles() == 0) return;
    report_.replaced_snapshot = metadata_.current_snapshot_id;
    if (options_.dry_run) {
      // Simulate the compaction's snapshot, since expiry would count it among the newest.
      metadata_.snapshots.push_back({.id = RandomPositive(),
                                     .parent_id = metadata_.current_snapshot_id,
                                     .timestamp_ms = NowMillis()});
      metadata_.current_snapshot_id = metadata_.snapshots.back().id;
    } else {
      compaction.Rewrite();
      Retry([&] {
        if (const auto staged = compaction.Stage(table_, metadata_)) {
          Commit(*staged, {{"compacted_files", compaction.OldFiles()}});
        } else {
          report_.postponed = "its files changed while they were compacted";
        }
      });
      if (!report_.postponed.empty()) return;
    }
    report_.compacted_files = compaction.OldFiles();
    report_.new_files = compaction.NewFiles();
    if (!options_.dry_run) Load();
  }

  void Expire() {
    const int64_t now = options_.now_ms;
    const catalog::Retention retention = ChooseRetention(context_.settings, metadata_, options_);
    const int64_t oldest = now - retention.max_age_ms;
    TableMetadata next = metadata_;
    // A view that was once a table keeps its metadata only for the column ids.
    if (table_.IsView()) {
      next.current_snapshot_id.reset();
      next.refs.clear();
    }
    const std::set<int64_t> expired = catalog::FindExpired(next, retention, now);
    const bool changes =
        !expired.empty() || (!table_.IsView() && next.refs.size() != metadata_.refs.size());
    if (changes && !options_.dry_run) {
      next.RemoveSnapshots(expired);
      next.Advance(context_.store.Location(table_.metadata_key), NowMillis());
      std::erase_if(next.metadata_log, [&](const iceberg::MetadataLogEntry& entry) {
        return entry.timestamp_ms < oldest || retention.max_age_ms == 0;
      });
      catalog::OwnMetadata(context_.store, table_, next);
      Object staged = table_;
      staged.metadata_key = catalog::PutMetadata(context_.store, staged, next);
      context_.store.Flush({staged.metadata_key});
      Commit(staged, {{"expired_snapshots", expired.size()}});
    }
    report_.expired = expired;
    report_.kept_snapshots = std::ssize(metadata_.snapshots) - std::ssize(expired);
  }

  void Commit(const Object& staged, Json detail) const {
    context_.cancel.Check();
    context_.database.Write([&](db::Transaction& tx) {
      GiveWayToRuns(tx, context_, staged);
      catalog::PublishMaintenance(tx, context_.environment, staged);
      detail.update({{"id", staged.id}, {"version", staged.version + 1}});
      access::Audit(tx, context_.caller, "table.maintain", context_.environment.name, staged.name,
                    detail);
    });
  }

  const query::Context& context_;
  const TableOptions& options_;
  TableReport& report_;
  Object table_;
  TableMetadata metadata_;
};

}  // namespace

TableReport MaintainTable(const query::Context& context, const Object& table,
                          const TableOptions& options) {
  TableReport report{table.name};
  try {
    // Use a separate store, so that its copies of this table's files are released afterwards.
    const query::Context own =
        query::OpenContext(context, context.caller, context.environment, context.cancel);
    Upkeep(own, table, options, report).Run();
  } catch (...) {
    Error error = CurrentError();
    context.cancel.Check();
    if (error.kind == ErrorKind::kConflict) {
      report.postponed = error.message;
    } else {
      report.error = std::move(error);
    }
  }
  return report;
}

int64_t ExpireDeletedTables(const query::Context& context, const TableOptions& options) {
  int64_t expired = 0;
  for (const catalog::Recoverable& each : context.database.Read([&](db::Transaction& tx) {
         return catalog::ListRecoverable(tx, context.environment);
       })) {
    TableMetadata metadata;
    try {
      metadata = catalog::LoadMetadata(context.store, each.object);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kCorrupt) continue;  // The next round tries again.
    }
    const int64_t age = ChooseRetention(context.settings, metadata, options).max_age_ms;
    if (age > 0 && each.dropped_at >= options.now_ms - age) continue;
    ++expired;
    if (options.dry_run) continue;
    context.database.Write([&](db::Transaction& tx) {
      if (!catalog::ExpireRecoverable(tx, each)) return;
      access::Audit(tx, context.caller, "table.expire", context.environment.name, each.object.name,
                    {{"id", each.object.id}});
    });
  }
  return expired;
}

}  // namespace lakana::maintenance
