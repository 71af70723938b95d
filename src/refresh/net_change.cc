#include "refresh/net_change.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/parquet/parquet_writer.h"
#include "engine/parquet/scan.h"
#include "engine/types/values.h"
#include "iceberg/predicate.h"
#include "query/context.h"
#include "refresh/rules/result_order.h"
#include "storage/checksums.h"
#include "write/rewrite.h"

namespace lakana::refresh {
namespace {

using catalog::FileChange;
using catalog::RowsIn;
using iceberg::DataFile;
using iceberg::Field;
using iceberg::ManifestEntry;

// Whether any removed row is missing from the carried files.
bool DropsRows(const FileChange& change) {
  return !change.removed.data.empty() &&
         (!change.removed.deletes.empty() || RowsIn(change.removed) != RowsIn(change.carried));
}

std::string UnionOf(const std::vector<std::string>& selects) {
  return "(" + Join(selects, ") UNION ALL (") + ")";
}

std::string ChecksumOf(const DataFile& file) {
  if (!storage::HasChecksum(file.path)) return "";
  return file.path.substr(file.path.rfind(storage::kChecksumMark));
}

// A seed or a source that is read again mostly gives the very same files.
void DropIdenticalFiles(storage::ObjectStore& store, FileChange& change) {
  if (!change.carried.data.empty() || !change.removed.deletes.empty() ||
      !change.added.deletes.empty())
    return;
  const auto bytes_of = [&](const ManifestEntry& entry) {
    return storage::GetWhole(store, store.KeyOf(entry.file.path));
  };
  std::multimap<std::string, ManifestEntry> removed;
  for (ManifestEntry& entry : change.removed.data) {
    std::string checksum = ChecksumOf(entry.file);
    removed.emplace(std::move(checksum), std::move(entry));
  }
  std::erase_if(change.added.data, [&](const ManifestEntry& entry) {
    const auto twin = removed.find(ChecksumOf(entry.file));
    if (twin == removed.end() || twin->first.empty() || bytes_of(entry) != bytes_of(twin->second))
      return false;
    removed.erase(twin);
    return true;
  });
  change.removed.data.clear();
  for (auto& [checksum, entry] : removed) change.removed.data.push_back(std::move(entry));
}

}  // namespace

std::shared_ptr<NetChange> NetChange::Since(const query::Context& context,
                                            const iceberg::TableMetadata& table,
                                            const iceberg::Snapshot& since) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<NetChange>> in_use;
  const std::string key =
      fmt::format("{} {} {} {} {}", context.scratch.native(), table.location,
                  table.current_schema_id, since.id, table.current_snapshot_id.value());
  const auto find = [&] {
    std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
    return in_use[key].lock();
  };
  std::unique_lock lock(mutex);
  if (auto shared = find()) return shared;
  lock.unlock();  // Reading the manifests may take a while.
  auto change = std::make_shared<NetChange>(context, table, since);
  lock.lock();
  if (auto shared = find()) return shared;
  in_use[key] = change;
  return change;
}

NetChange::NetChange(const query::Context& context, const iceberg::TableMetadata& table,
                     const iceberg::Snapshot& since)
    : table_(table),
      numbered_(write::NamedByPosition(table.CurrentSchema().fields)),
      changes_(catalog::ListFileChanges(context.store, table, since)) {
  for (FileChange& change : changes_) DropIdenticalFiles(context.store, change);
  std::erase_if(changes_, [](const FileChange& change) {
    return change.added.data.empty() && !DropsRows(change);
  });
}

bool NetChange::MayHaveLostRows() const { return std::ranges::any_of(changes_, DropsRows); }

int64_t NetChange::RowsRemoved() const {
  int64_t rows = 0;
  for (const FileChange& change : changes_) rows += RowsIn(change.removed) - RowsIn(change.carried);
  return rows;
}

int64_t NetChange::RowsToCompare() const {
  if (!MayHaveLostRows()) return 0;
  int64_t rows = 0;
  // Carried rows are read too, at about a fifth of the cost.
  for (const FileChange& change : changes_)
    rows += RowsIn(change.added) + RowsIn(change.removed) - (RowsIn(change.carried) * 4 / 5);
  return rows;
}

std::string NetChange::Scan(const query::Context& context, const catalog::LiveFiles& files) const {
  return engine::NameScan(catalog::ScanFiles(context.store, table_, files), numbered_, false);
}

std::string NetChange::RemovedRows(const query::Context& context, const FileChange& change) const {
  std::string removed = Scan(context, change.removed);
  if (change.carried.data.empty()) return removed;
  std::vector<std::string> columns;
  std::vector<std::string> matches;
  for (const int id : change.dropped_by) {
    const auto field = std::ranges::find(numbered_, id, &Field::id);
    if (field == numbered_.end()) throw Error(ErrorKind::kCorrupt, "a snapshot names no column");
    columns.push_back(field->name);
    matches.push_back(fmt::format("r.{0} IS NOT DISTINCT FROM c.{0}", field->name));
  }
  return fmt::format("SELECT r.* FROM ({}) r ANTI JOIN (SELECT DISTINCT {} FROM ({})) c ON {}",
                     removed, Join(columns, ", "), Scan(context, change.carried),
                     Join(matches, " AND "));
}

// Returns a condition that only a few of the removed files can meet, or "" if there is none. It is
// the range of values that one file has, in the column where that overlaps the fewest other files.
std::string NetChange::SampleCondition() const {
  const std::vector<ManifestEntry>& files = changes_.front().removed.data;
  std::string condition;
  auto fewest = std::ssize(files) / 2;
  for (const Field& field : numbered_) {
    if (files.empty() || field.type.IsNested() || field.type.HoldsFloat()) continue;
    const DataFile& one = files.front().file;
    if (!one.lower_bounds.contains(field.id) || !one.upper_bounds.contains(field.id)) continue;
    const std::string& low = one.lower_bounds.at(field.id);
    const std::string& high = one.upper_bounds.at(field.id);
    const iceberg::Predicate range{
        .kind = iceberg::Predicate::Kind::kWithin,
        .field_id = field.id,
        .type = field.type,
        .range = {iceberg::RankOf(field.type, low), iceberg::RankOf(field.type, high)}};
    const auto overlaps = std::ranges::count_if(files, [&](const ManifestEntry& entry) {
      return iceberg::MayMatch(range, {}, entry.file);
    });
    if (overlaps == 0 || overlaps >= fewest) continue;
    fewest = overlaps;
    condition = fmt::format("{} BETWEEN {} AND {}", field.name, engine::ValueSql(field.type, low),
                            engine::ValueSql(field.type, high));
  }
  return condition;
}

bool NetChange::SeemsEmpty(const query::Context& context) {
  int64_t balance = 0;
  for (const FileChange& change : changes_) {
    if (!change.carried.data.empty()) return false;
    balance += RowsIn(change.added) - RowsIn(change.removed);
  }
  if (balance != 0) return false;
  const std::scoped_lock lock(mutex_);
  if (seems_empty_) return *seems_empty_;
  std::vector<std::string> added;
  std::vector<std::string> removed;
  for (const FileChange& change : changes_) {
    added.push_back(Scan(context, change.added));
    removed.push_back(Scan(context, change.removed));
  }
  const auto sums_agree = [&](const std::string& condition) {
    const std::string sql = fmt::format(
        "SELECT (SELECT sum(hash(*COLUMNS(*))) FROM ({1}) WHERE {0}) IS NOT DISTINCT FROM "
        "(SELECT sum(hash(*COLUMNS(*))) FROM ({2}) WHERE {0})",
        condition, UnionOf(added), UnionOf(removed));
    return context.engine.Execute(sql, context.cancel).at(0).at(0) == true;
  };
  // Changes that are scattered everywhere show in a sample.
  const std::string sample = SampleCondition();
  return seems_empty_.emplace((sample.empty() || sums_agree(sample)) && sums_agree("true"));
}

ChangedRows NetChange::Rows(const query::Context& context) {
  std::unique_lock lock(mutex_);
  if (subtracted_) return *subtracted_;
  if (!MayHaveLostRows()) lock.unlock();
  ChangedRows rows;
  std::vector<std::string> added;
  std::vector<std::string> signed_rows;
  for (const FileChange& change : changes_) {
    if (!change.added.data.empty()) {
      rows.count += RowsIn(change.added);
      added.push_back(Scan(context, change.added));
      signed_rows.push_back(fmt::format("SELECT *, 1 AS __sign FROM ({})", added.back()));
    }
    if (DropsRows(change)) {
      signed_rows.push_back(
          fmt::format("SELECT *, -1 AS __sign FROM ({})", RemovedRows(context, change)));
    }
  }
  if (MayHaveLostRows()) return subtracted_.emplace(Subtract(context, UnionOf(signed_rows)));
  rows.gains = !added.empty();
  rows.gained = rows.gained_and_lost = UnionOf(added);
  return rows;
}

// Writes each distinct row that changed to a file, with how many copies of it came or went.
ChangedRows NetChange::Subtract(const query::Context& context, const std::string& signed_rows) {
  std::vector<std::string> items;
  std::vector<std::string> groups;
  for (const Field& field : numbered_) {
    const std::string& name = field.name;
    groups.push_back(name);
    items.push_back(name);
    if (!field.type.HoldsFloat()) continue;
    // SQL takes -0.0 for 0.0, but a query can tell them apart.
    groups.push_back(field.type.IsNested() ? name + "::VARCHAR" : "signbit(" + name + ")");
    items.back() = fmt::format("{} AS {}", AnyValueSql(name, field.type.IsNested()), name);
  }
  const Field count{
      .id = table_.last_column_id + 1, .name = "__count", .type = {iceberg::TypeId::kLong}};
  std::vector<Field> fields = numbered_;
  fields.push_back(count);
  const std::vector<DataFile> files = engine::CopyToDataFiles(
      engine::SplicedSql(fmt::format(
          "SELECT {}, sum(__sign)::BIGINT AS __count FROM ({}) GROUP BY {} HAVING __count <> 0",
          Join(items, ", "), signed_rows, Join(groups, ", "))),
      fields, engine::RowOrder::kAny, folder_.emplace(context.scratch).path(), context.engine,
      context.cancel);
  ChangedRows rows;
  std::vector<fs::path> paths;
  for (const DataFile& file : files) {
    paths.emplace_back(file.path);
    rows.count += file.record_count;
    rows.loses =
        rows.loses || iceberg::DecodeNumber(count.type, file.lower_bounds.at(count.id)) < 0;
    rows.gains =
        rows.gains || iceberg::DecodeNumber(count.type, file.upper_bounds.at(count.id)) > 0;
  }
  const std::string scan = engine::ScanByPosition(fields, paths);
  rows.gained_and_lost = fmt::format("SELECT * EXCLUDE (__count) FROM ({})", scan);
  rows.gained = fmt::format(
      "SELECT * EXCLUDE (__count, __copy) FROM (SELECT *, unnest(range(__count)) AS __copy FROM "
      "({}))",
      scan);
  return rows;
}

}  // namespace lakana::refresh
