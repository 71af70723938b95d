// SQL that reads a table's files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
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

// As ScanFiles, for files that HoldJust these fields. Unlike a scan by id, DuckDB knows its size.
std::string ScanByPosition(const std::vector<iceberg::Field>& fields,
                           const std::vector<std::filesystem::path>& files);

// A file of another writer's.
struct DescribedFile {
  std::filesystem::path path;
  std::size_t number = 0;
  // If it has no field ids: the names of the fields that it has, by id.
  std::optional<std::map<int, std::string>> names;
  // The one value of columns that it lacks, as a Partition holds it.
  std::map<int, std::string> constants;

  bool IsPlain() const { return !names && constants.empty(); }
};

// As ScanFilesWithPlaces, where `__file` is the file's number.
std::string ScanDescribed(const std::vector<iceberg::Field>& fields,
                          const std::vector<DescribedFile>& files);

// Gives the columns of `select` the names of `fields`, which `__file` and `__row` may follow.
// Errors and columns' names leave out a scan in this form, as they do those above.
std::string NameScan(const std::string& select, const std::vector<iceberg::Field>& fields,
                     bool places);

// SQL for the field at the end of `path`, where `column` is SQL for its first.
std::string FieldSql(std::string column, const std::vector<const iceberg::Field*>& path);

// SQL for the BIGINT `numbers[index]`.
std::string PickSql(const std::vector<std::int64_t>& numbers, std::string_view index);

// A SELECT of whatever columns a Parquet file has.
std::string ScanParquet(const std::filesystem::path& file);

}  // namespace lakana::engine
