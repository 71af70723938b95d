#include "catalog/relocate.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/table_files.h"
#include "engine/parquet_writer.h"
#include "engine/quote.h"
#include "engine/scan.h"
#include "iceberg/deletes.h"
#include "storage/checksums.h"

namespace lakana::catalog {
namespace {

struct Tools {
  engine::Engine& engine;
  const fs::path& scratch;
  const Cancellation& cancel;
};

class Relocation {
 public:
  Relocation(storage::ObjectStore& store, const Object& object, const Tools& tools)
      : tools_(tools),
        store_(store),
        object_(object),
        metadata_(LoadMetadata(store, object)),
        old_root_(metadata_.location.substr(0, metadata_.location.rfind('/') + 1)) {}

  // Returns the key of the table's metadata.
  std::string Run() {
    if (old_root_ == store_.Location("")) return object_.metadata_key;
    for (iceberg::Snapshot& snapshot : metadata_.snapshots) {
      auto manifests = iceberg::ReadManifestList(
          storage::GetWhole(store_, Key(snapshot.manifest_list)), snapshot.manifest_list);
      for (iceberg::ManifestFile& manifest : manifests) manifest = Moved(manifest);
      snapshot.manifest_list = Put(iceberg::WriteManifestList(snapshot, manifests));
    }
    // Older metadata files name the old place.
    metadata_.metadata_log.clear();
    for (auto* files : {&metadata_.statistics, &metadata_.partition_statistics}) {
      for (iceberg::StatisticsFile& file : *files) file.path = store_.Location(Key(file.path));
    }
    metadata_.Advance("", NowMillis());
    OwnMetadata(store_, object_, metadata_);
    const std::string key = PutMetadata(store_, object_, metadata_);
    written_.push_back(key);
    store_.Flush(written_);
    return key;
  }

 private:
  std::string Key(const std::string& old_location) const {
    if (auto key = storage::KeyUnder(old_root_, old_location)) return std::move(*key);
    throw Error(ErrorKind::kCorrupt,
                fmt::format("{} lies outside its table's storage", old_location));
  }

  std::string Put(const std::string& bytes) {
    const std::string stem = fmt::format("{}/metadata/{}", object_.id, NewId());
    return store_.Location(storage::PutWithChecksum(store_, stem, ".avro", bytes));
  }

  const iceberg::ManifestFile& Moved(const iceberg::ManifestFile& old) {
    const auto [moved, first] = moved_.try_emplace(old.path, old);
    if (!first) return moved->second;
    auto entries = iceberg::ReadManifest(storage::GetWhole(store_, Key(old.path)), old);
    for (iceberg::ManifestEntry& entry : entries) {
      iceberg::DataFile& file = entry.file;
      // The file of a deleted entry may be gone.
      if (file.content == iceberg::FileContent::kPositionDeletes &&
          entry.status != iceberg::EntryStatus::kDeleted) {
        file = MovedDeletes(file);
      } else {
        file.path = store_.Location(Key(file.path));
      }
    }
    if (!old.counted) moved->second.Count(entries);
    const std::string bytes = iceberg::WriteManifest(metadata_, old, entries);
    moved->second.path = Put(bytes);
    moved->second.length = static_cast<int64_t>(bytes.size());
    return moved->second;
  }

  const iceberg::DataFile& MovedDeletes(const iceberg::DataFile& old) {
    const auto [moved, first] = moved_deletes_.try_emplace(old.path, old);
    iceberg::DataFile& file = moved->second;
    if (!first) return file;
    const fs::path source = storage::WholeFile(store_, Key(old.path), {old.size_bytes});
    const std::string rows = engine::ScanParquet(source);
    std::vector<std::string> paths = {"(NULL::VARCHAR, NULL::VARCHAR)"};
    for (const Json& row : tools_.engine.Execute(
             fmt::format("SELECT DISTINCT file_path FROM ({})", rows), tools_.cancel)) {
      const std::string path = row.at(0);
      if (const auto key = storage::KeyUnder(old_root_, path)) {
        paths.push_back(fmt::format("({}, {})", engine::QuoteText(path),
                                    engine::QuoteText(store_.Location(*key))));
      }
    }
    const TempDir folder(tools_.scratch);
    std::vector<iceberg::DataFile> copies = engine::CopyToDataFiles(
        engine::SplicedSql(fmt::format(
            "SELECT coalesce(here, file_path) AS file_path, pos FROM ({}) LEFT JOIN (VALUES {}) "
            "moves(there, here) ON file_path = there ORDER BY 1, 2",
            rows, Join(paths, ", "))),
        iceberg::PositionDeleteFields(), /*ordered=*/true, folder.path(), tools_.engine,
        tools_.cancel);
    AdoptDataFiles(store_, object_, copies);
    if (copies.empty()) copies.push_back({store_.Location(Key(old.path)), 0, old.size_bytes});
    file = {copies[0].path, copies[0].record_count, copies[0].size_bytes};
    written_.push_back(store_.KeyOf(file.path));
    file.spec_id = old.spec_id;
    file.partition = old.partition;
    file.content = old.content;
    if (const std::string* only = iceberg::OnlyDataFile(old))
      file.referenced_data_file = store_.Location(Key(*only));
    return file;
  }

  const Tools& tools_;
  storage::ObjectStore& store_;
  const Object& object_;
  iceberg::TableMetadata metadata_;
  const std::string old_root_;  // A table's files may lie in other tables' folders.
  std::map<std::string, iceberg::ManifestFile> moved_;
  std::map<std::string, iceberg::DataFile> moved_deletes_;
  std::vector<std::string> written_;
};

}  // namespace

void RelocateTables(db::Database& database, storage::ObjectStore& store, engine::Engine& engine,
                    const fs::path& scratch, const Cancellation& cancel) {
  const Tools tools{engine, scratch, cancel};
  std::vector<Object> objects;
  database.Read([&](db::Transaction& tx) {
    for (const Environment& environment : ListEnvironments(tx)) {
      if (environment.storage_root != store.root()) continue;
      std::ranges::move(ListObjects(tx, environment), std::back_inserter(objects));
    }
  });
  for (const Object& object : objects) {
    if (object.metadata_key.empty() || object.IsArtifact()) continue;
    std::string key;
    try {
      key = Relocation(store, object, tools).Run();
    } catch (const Error& error) {
      // One damaged table mustn't lock the user out of the others. A full disk must stop us.
      if (error.kind != ErrorKind::kCorrupt && error.kind != ErrorKind::kInvalid &&
          error.kind != ErrorKind::kQuery && !error.message.starts_with("can't open"))
        throw;
      LogWarning(fmt::format("`{}` can't be read here: {}", object.name, error.message));
      continue;
    }
    database.Write([&](db::Transaction& tx) {
      tx.Execute("UPDATE objects SET metadata_key = ? WHERE id = ?", {key, object.id});
    });
  }
}

}  // namespace lakana::catalog
