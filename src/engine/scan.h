// SQL that reads a table's files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "iceberg/schema.h"

namespace lakana::engine {

// A SELECT of `fields`, found in each file by their ids. A field that a file lacks is NULL.
// `as_written` promises that we wrote every file with just these fields.
std::string ScanFiles(const std::vector<iceberg::Field>& fields,
                      const std::vector<std::filesystem::path>& files, bool as_written = false);

// Likewise, with each row's place: the BIGINTs `__file`, an index into `files`, and `__row`.
// REQUIRES: a file, and no field named `file_index` or `file_row_number`.
std::string ScanFilesWithPlaces(const std::vector<iceberg::Field>& fields,
                                const std::vector<std::filesystem::path>& files);

// A SELECT of whatever columns a Parquet file has.
std::string ScanParquet(const std::filesystem::path& file);

}  // namespace lakana::engine
