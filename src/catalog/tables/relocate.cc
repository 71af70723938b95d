#include "catalog/tables/relocate.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/error_code.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/publish.h"
#include "catalog/roots/aftermath.h"
#include "catalog/tables/salvage.h"
#include "catalog/tables/table_files.h"
#include "catalog/undrop.h"
#include "db/facts.h"
#include "engine/parquet/parquet_writer.h"
#include "engine/parquet/scan.h"
#include "engine/sql/quote.h"
#include "iceberg/manifests/deletes.h"
#include "storage/checksums.h"

namespace lakana::catalog {
namespace {

struct Tools {
  engine::Engine& engine;
  const fs::path& scratch;
  const Cancellation& cancel;
};

struct LeftBehind {
  static LeftBehind Parse(const std::string& fact) {
    if (fact.empty()) return {};
    const Json json = ParseJson(fact, "the list of files that a move left behind");
    return {json.at("roots"), json.at("keys")};
  }

  void Save(db::Transaction& tx) const {
    if (keys.empty()) return db::DeleteFact(tx, kLeftBehind);
    db::SetFact(tx, kLeftBehind, DumpJson({{"roots", roots}, {"keys", keys}}));
  }

  std::set<std::string> roots;  // The store's earlier locations.
  std::set<std::string> keys;   // The keys of the files that couldn't be read.
};

struct MetadataKeys {
  bool operator==(const MetadataKeys&) const = default;

  std::string current;
  std::string previous;  // What a restore falls back on, if there is one.
};

class Relocation {
 public:
  Relocation(storage::ObjectStore& store, const Environment& environment, Object object,
             const Tools& tools, LeftBehind& left)
      : tools_(tools),
        store_(store),
        environment_(environment),
        object_(std::move(object)),
        left_(left) {}

  MetadataKeys Run(MetadataKeys keys) {
    std::optional<iceberg::TableMetadata> current = Moved(keys.current);
    is_previous_ = true;
    std::optional<iceberg::TableMetadata> previous =
        keys.previous.empty() ? std::nullopt : Moved(keys.previous);
    if (previous) keys.previous = Write(*previous, "");
    // The log keeps the previous file from being collected.
    if (current) keys.current = Write(*current, previous ? store_.Location(keys.previous) : "");
    if (current || previous) store_.Flush(written_);
    return keys;
  }

 private:
  // Returns the metadata with its paths moved, or nullopt if the file can't be read or needs no
  // change.
  std::optional<iceberg::TableMetadata> Moved(const std::string& key) {
    bool changed = false;
    metadata_ = {};
    AroundDamage([&] {
      metadata_ = iceberg::ReadMetadata(Read(key), store_.Location(key));
      changed = !IsHere(metadata_.location);
    });
    // A table's files may lie in other tables' folders.
    if (changed)
      left_.roots.insert(metadata_.location.substr(0, metadata_.location.rfind('/') + 1));
    for (iceberg::Snapshot& snapshot : metadata_.snapshots) {
      const std::string old = std::exchange(snapshot.manifest_list, Here(snapshot.manifest_list));
      if (!moved_lists_.contains(old)) AroundDamage([&] { MoveManifests(snapshot); });
      snapshot.manifest_list = moved_lists_.emplace(old, snapshot.manifest_list).first->second;
      changed = changed || snapshot.manifest_list != old;
    }
    return changed ? std::optional(std::move(metadata_)) : std::nullopt;
  }

  std::string Write(iceberg::TableMetadata& metadata, const std::string& before) {
    // Older metadata files name the old place.
    metadata.metadata_log.clear();
    for (auto* files : {&metadata.statistics, &metadata.partition_statistics}) {
      for (iceberg::StatisticsFile& file : *files) file.path = Here(file.path);
    }
    OwnMetadata(store_, object_, metadata);
    metadata.Advance(before, NowMillis());
    object_.metadata_key = PutMetadata(store_, object_, metadata);
    return written_.emplace_back(object_.metadata_key);
  }

  bool IsHere(const std::string& location) const {
    return storage::KeyUnder(store_.Location(""), location).has_value();
  }

  // Maps a location to the store's current root. A location that was never in this store is
  // unchanged.
  std::string Here(const std::string& location) const {
    if (IsHere(location)) return location;
    for (const std::string& root : left_.roots) {
      if (const auto key = storage::KeyUnder(root, location)) return store_.Location(*key);
    }
    return location;
  }

  // Runs `move`, tolerating a damaged file so that the user can still reach the others. Other
  // failures, such as a full disk, must stop the relocation.
  void AroundDamage(const std::function<void()>& move) {
    try {
      reading_.clear();
      move();
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kCorrupt && error.kind != ErrorKind::kInvalid &&
          error.kind != ErrorKind::kQuery && error.code != ErrorCode::kCantOpen)
        throw;
      // Maintenance may have deleted files that only the previous metadata needs.
      if (is_previous_) return;
      LogWarning(fmt::format("part of `{}` in {} can't be read: {}", object_.name,
                             environment_.name, error.message));
      if (!reading_.empty()) left_.keys.insert(reading_);
    }
  }

  // Sets `reading_` only during the integrity check, since only a missing or damaged file can come
  // back later.
  fs::path WholeFile(const std::string& key, std::optional<int64_t> bytes = {}) {
    reading_ = key;
    fs::path file = storage::WholeFile(store_, key, {bytes});
    reading_.clear();
    return file;
  }

  std::string Read(const std::string& key) { return ReadFile(WholeFile(key)); }

  void MoveManifests(iceberg::Snapshot& snapshot) {
    auto manifests = iceberg::ReadManifestList(Read(store_.KeyOf(snapshot.manifest_list)),
                                               snapshot.manifest_list);
    bool changed = false;
    for (iceberg::ManifestFile& manifest : manifests) {
      const auto [moved, first] = moved_.try_emplace(manifest.path, manifest);
      if (first) {
        moved->second.path = Here(manifest.path);
        AroundDamage([&, &file = moved->second] { MoveEntries(file); });
      }
      changed = changed || moved->second.path != manifest.path;
      manifest = moved->second;
    }
    if (changed) snapshot.manifest_list = Put(iceberg::WriteManifestList(snapshot, manifests));
  }

  std::string Put(const std::string& bytes) {
    const std::string stem = fmt::format("{}/metadata/{}", object_.id, NewId());
    return store_.Location(storage::PutWithChecksum(store_, stem, ".avro", bytes));
  }

  void MoveEntries(iceberg::ManifestFile& manifest) {
    auto entries = iceberg::ReadManifest(Read(store_.KeyOf(manifest.path)), manifest);
    bool changed = false;
    for (iceberg::ManifestEntry& entry : entries) {
      iceberg::DataFile& file = entry.file;
      if (Here(file.path) == file.path) continue;
      changed = true;
      // The file of a deleted entry may be gone.
      if (file.content == iceberg::FileContent::kPositionDeletes &&
          entry.status != iceberg::EntryStatus::kDeleted) {
        if (!moved_deletes_.contains(file.path))
          moved_deletes_.emplace(file.path, MovedDeletes(file));
        file = moved_deletes_.at(file.path);
      } else {
        file.path = Here(file.path);
      }
    }
    if (!changed) return;
    const std::string bytes = iceberg::WriteManifest(metadata_, manifest, entries);
    manifest.path = Put(bytes);
    manifest.length = static_cast<int64_t>(bytes.size());
    if (!manifest.counted) manifest.Count(entries);
  }

  iceberg::DataFile MovedDeletes(const iceberg::DataFile& old) {
    const fs::path source = WholeFile(store_.KeyOf(Here(old.path)), old.size_bytes);
    const std::string rows = engine::ScanParquet(source);
    std::vector<std::string> paths = {"(NULL::VARCHAR, NULL::VARCHAR)"};
    for (const Json& row : tools_.engine.Execute(
             fmt::format("SELECT DISTINCT file_path FROM ({})", rows), tools_.cancel)) {
      const std::string path = row.at(0);
      paths.push_back(
          fmt::format("({}, {})", engine::QuoteText(path), engine::QuoteText(Here(path))));
    }
    const TempDir folder(tools_.scratch);
    std::vector<iceberg::DataFile> copies = engine::CopyToDataFiles(
        engine::SplicedSql(fmt::format(
            "SELECT coalesce(here, file_path) AS file_path, pos FROM ({}) LEFT JOIN (VALUES {}) "
            "moves(there, here) ON file_path = there ORDER BY 1, 2",
            rows, Join(paths, ", "))),
        iceberg::PositionDeleteFields(), engine::RowOrder::kOneFile, folder.path(), tools_.engine,
        tools_.cancel);
    AdoptDataFiles(store_, object_, copies);
    if (copies.empty()) copies.push_back({Here(old.path), 0, old.size_bytes});
    iceberg::DataFile file{copies[0].path, copies[0].record_count, copies[0].size_bytes};
    written_.push_back(store_.KeyOf(file.path));
    file.spec_id = old.spec_id;
    file.partition = old.partition;
    file.content = old.content;
    if (const std::string* only = iceberg::OnlyDataFile(old))
      file.referenced_data_file = Here(*only);
    return file;
  }

  const Tools& tools_;
  storage::ObjectStore& store_;
  const Environment& environment_;
  Object object_;  // Points to the last metadata file that was written.
  LeftBehind& left_;
  iceberg::TableMetadata metadata_;
  bool is_previous_ = false;
  std::map<std::string, std::string> moved_lists_;
  std::string reading_;  // The key that is being checked.
  std::map<std::string, iceberg::ManifestFile> moved_;
  std::map<std::string, iceberg::DataFile> moved_deletes_;
  std::vector<std::string> written_;
};

}  // namespace

void RelocateTables(db::Database& database, storage::ObjectStore& store, engine::Engine& engine,
                    const fs::path& scratch, const Cancellation& cancel) {
  const Tools tools{engine, scratch, cancel};
  std::vector<std::tuple<Environment, Object, MetadataKeys>> tables;
  LeftBehind noted;
  database.Read([&](db::Transaction& tx) {
    noted = LeftBehind::Parse(db::FindFact(tx, kLeftBehind).value_or(""));
    for (const Environment& environment : ListEnvironments(tx)) {
      if (environment.storage_root != store.root()) continue;
      std::vector<Object> objects = ListObjects(tx, environment);
      for (const Recoverable& each : ListRecoverable(tx, environment))
        objects.push_back(each.object);
      for (const Object& object : objects) {
        if (object.metadata_key.empty() || object.IsArtifact()) continue;
        tables.emplace_back(environment, object,
                            MetadataKeys{object.metadata_key, PreviousMetadataKey(tx, object)});
      }
    }
  });
  LeftBehind left{noted.roots};
  for (const auto& [environment, object, old] : tables) {
    const MetadataKeys keys = Relocation(store, environment, object, tools, left).Run(old);
    if (keys == old) continue;
    // Keep the earlier notes until the end, so that an interruption loses none of them.
    noted.roots = left.roots;
    noted.keys.insert(left.keys.begin(), left.keys.end());
    database.Write([&, &table = object](db::Transaction& tx) {
      PublishRelocation(tx, table, keys.current, keys.previous);
      noted.Save(tx);
    });
    // If only the previous file is new, don't reveal it: it would have the highest number.
    if (keys.current == old.current) continue;
    RevealMetadata(store, keys.current);
    if (keys.previous != old.previous) RevealMetadata(store, keys.previous);
  }
  database.Write([&](db::Transaction& tx) { left.Save(tx); });
}

bool HasFileComeBack(const std::string& left_behind, storage::ObjectStore& store) {
  return std::ranges::any_of(LeftBehind::Parse(left_behind).keys, [&](const std::string& key) {
    try {
      storage::WholeFile(store, key);
      return true;
    } catch (const Error&) {
      return false;
    }
  });
}

}  // namespace lakana::catalog
