// The scans that only other engines' writes call for. Private to this folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "catalog/table_scan.h"

namespace lakana::catalog {

// Throws kInvalid for a format that we don't read, and kCorrupt for a file outside the store.
std::string ReadableKey(const storage::ObjectStore& store, const iceberg::DataFile& file);

struct FetchedScan {
  const std::vector<iceberg::Field>& fields;
  // For each data file.
  const std::vector<std::filesystem::path>& paths;
  const std::vector<bool>& own;
  bool places = false;
};

// As ScanFiles. Nothing if reading the data files by field id is all it takes: no delete file
// applies, each has ids, and none leaves a column to its partition.
std::optional<std::string> ScanForeign(storage::ObjectStore& store,
                                       const iceberg::TableMetadata& metadata,
                                       const LiveFiles& files, const FetchedScan& scan);

}  // namespace lakana::catalog
