// A table's Iceberg files, which lie under `<object id>/` in the store. Files that it got through a
// clone or a promotion lie under another id.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "catalog/objects.h"
#include "catalog/tables/table_scan.h"
#include "iceberg/manifests/manifest.h"
#include "iceberg/metadata/metadata.h"
#include "iceberg/metadata/metadata_columns.h"
#include "storage/object_store.h"

namespace lakana::catalog {

// If the object has never been a table, returns metadata with no schema.
iceberg::TableMetadata LoadMetadata(storage::ObjectStore& store, const Object& object);
// Loads only the columns, which is much faster. An object that has never been a table has none.
iceberg::TableColumns LoadColumns(storage::ObjectStore& store, const Object& object);

// Moves local data files into the table's folder, and gives them their new paths.
void AdoptDataFiles(storage::ObjectStore& store, const Object& object,
                    std::vector<iceberg::DataFile>& files);

struct TableUpdate {
  std::vector<iceberg::Field> fields;
  int last_column_id = 0;
  // If false, a snapshot is made only when a file is added or removed, or `properties` is set.
  bool replace = false;
  std::vector<iceberg::DataFile> files;  // Already adopted. Each uses one of the metadata's specs.
  // The paths of live data or delete files to drop, as `ListFiles` gives them. Any other path
  // causes kCommitConflict. Only the manifests that list them are rewritten.
  std::vector<std::string> removed;
  // The positions in `files` of those that hold only rows of removed files. Whether such a row was
  // kept depended on nothing but its values in the columns with the ids in `dropped_by`. The
  // snapshot records both, so that a reader can find the rows that really went.
  std::set<std::size_t> carried;
  std::vector<int> dropped_by;
  // Entries for the snapshot's summary. Setting any forces a snapshot. Later snapshots keep the
  // entries whose names start with `lakana.`, until one replaces the table's rows.
  std::map<std::string, std::string> properties;
  // True if the same rows only move to other files. The snapshot's operation is then `replace`.
  bool rewrite = false;
  // Sequence numbers, by path, for added files whose rows are older than this snapshot. Each must
  // be the highest number among the files that the rows came from. Otherwise equality deletes that
  // didn't apply to those rows would delete them.
  std::map<std::string, std::int64_t> sequence_numbers;
  // If set, it replaces the docs of the columns, by their ids.
  std::optional<std::map<int, std::string>> docs;
};

// Derives the uuid from the object's id, so that other engines see the same uuid before and after a
// clone's first write.
std::string UuidOf(const Object& object);

// Sets the location in `metadata` to the object's folder. Also replaces its uuid, if it still has
// the uuid of a clone's source.
void OwnMetadata(storage::ObjectStore& store, const Object& object,
                 iceberg::TableMetadata& metadata);

// Writes the table's next version under new names, durably, and returns `object` pointing to it.
// Nothing changes for readers until that is published.
Object StageTable(storage::ObjectStore& store, Object object, iceberg::TableMetadata metadata,
                  const TableUpdate& update);

// The number that starts a metadata file's name, or -1. An engine that is given only a table's
// folder reads the file with the highest.
std::int64_t MetadataNumber(std::string_view key);

// Writes `metadata` under a new name, with a higher number than the object's file has, and returns
// its key. Other engines don't see it until it is published.
std::string PutMetadata(storage::ObjectStore& store, const Object& object,
                        const iceberg::TableMetadata& metadata);

}  // namespace lakana::catalog
