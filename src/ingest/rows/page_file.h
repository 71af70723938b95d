// Writes the simplest Parquet: no compression, no statistics, and one page for each column of a row
// group. It only hands typed values to the engine, which writes the table's own files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/schema.h"
#include "ingest/values/column.h"

namespace lakana::ingest {

struct RowGroup {
  struct Chunk {
    std::int64_t offset = 0;  // From the start of the group.
    std::int64_t size = 0;
    std::int64_t values = 0;
    std::int64_t dictionary_size = 0;
  };

  std::int64_t offset = 0;
  std::int64_t rows = 0;
  std::vector<Chunk> chunks;  // One for each column, or for each field at the bottom of one.
};

// Appends the values of `row`'s columns to `pages`, and returns a group with no offset yet.
RowGroup EncodeRowGroup(const Column& row, std::int64_t rows, std::string& pages);

// A file of pages. It is Parquet once it has its footer.
class PageFile {
 public:
  explicit PageFile(std::filesystem::path path);

  // Returns where the bytes start.
  std::int64_t Append(std::string_view pages);
  // Adds a last column of text, with the same value in every row.
  void AddConstant(const std::optional<std::string>& value);
  // Moves the rows of `other`, which has the same columns, to the end of these.
  void Absorb(const PageFile& other);
  // The file calls the columns `c0`, `c1` and so on.
  void WriteFooter(const std::vector<iceberg::Type>& columns) const;

  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const { return size_; }

  std::vector<RowGroup> groups;  // In the rows' order. Pages that none of them names are ignored.

 private:
  std::filesystem::path path_;
  std::int64_t size_ = 0;
};

}  // namespace lakana::ingest
