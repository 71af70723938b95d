// Takes rows out of data files. A file never changes, so its other rows are written again.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/parquet/parquet_writer.h"
#include "write/table_write.h"

namespace lakana::write {

// Renames each field to its engine::PositionalName. Files are read by field id, so a scan with
// these names keeps the user's columns apart from `__file` and `__row`.
std::vector<iceberg::Field> NamedByPosition(std::vector<iceberg::Field> fields);

// These two return a SELECT of the write's fields, named by position, and of each row's place:
// `__file`, which is an index into the files, and `__row`. There may be no files.
std::string ScanStored(const TableWrite& write, const catalog::LiveFiles& files);
std::string ScanWritten(const TableWrite& write, const std::vector<iceberg::DataFile>& files);

// Runs a query into a scratch file that lasts as long as the write, and returns a SELECT of that.
std::string SaveRows(TableWrite& write, const engine::SplicedSql& rows);

// Returns a condition for the rows whose places the SELECT `places` lists, as a file and a row.
std::string IsAtPlace(const std::string& places);

// Writes local data files with the rows of `scan` for which the SQL condition `unwanted` isn't
// true. `scan` has the write's fields, named by position.
std::vector<iceberg::DataFile> WriteWithout(TableWrite& write, const std::string& scan,
                                            const std::string& unwanted, engine::RowOrder order);

struct UnwantedRows {
  // A SQL condition. It may use the write's fields by their positional names, and a row's place:
  // `__file`, which is an index into the data files, and `__row`.
  std::string condition;
  // The ids of columns whose values decide it: no row that stays agrees with an unwanted one in all
  // of them.
  std::vector<int> decided_by;
};

// Replaces the table's `files` with copies that lack the unwanted rows. The copied rows don't count
// as written. A write may call it once.
void RewriteWithout(TableWrite& write, const catalog::LiveFiles& files,
                    const UnwantedRows& unwanted, engine::RowOrder order);

// Calls RewriteWithout for the rows that the SELECT `places` lists, as `old_file` and `old_row`.
// `touched` has each `old_file` once, and they are indexes into `files`.
void RemovePlaces(TableWrite& write, const catalog::LiveFiles& files,
                  std::vector<std::size_t> touched, const std::string& places,
                  std::vector<int> decided_by);

}  // namespace lakana::write
