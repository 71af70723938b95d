// The rows of a text file or a sheet, parsed into typed columns that the engine can't misread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/schema.h"
#include "ingest/choices.h"
#include "ingest/rows/page_file.h"

namespace lakana::ingest {

class CleanRows {
 public:
  CleanRows(Format format, std::vector<iceberg::Field> columns, PageFile file);

  // Adds a last column with one value in every row. The engine casts the text to the column's type.
  void AddConstant(iceberg::Field column, const std::optional<std::string>& value);
  // Moves the rows of `other`, which has the same Shape, to the end of these.
  void Absorb(CleanRows other);
  // Finishes the files, so no rows or columns can be added afterwards.
  std::string Select() const;

  std::string Shape() const;
  bool IsEmpty() const { return files_.front().groups.empty(); }
  std::int64_t Bytes() const;
  Format format() const { return format_; }
  const std::vector<iceberg::Field>& columns() const { return columns_; }

 private:
  Format format_;
  std::vector<iceberg::Field> columns_;
  std::vector<iceberg::Type> stored_types_;
  std::vector<PageFile> files_;
};

}  // namespace lakana::ingest
