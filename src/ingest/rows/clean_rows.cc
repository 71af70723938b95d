#include "ingest/rows/clean_rows.h"

#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"

namespace lakana::ingest {

CleanRows::CleanRows(Format format, std::vector<iceberg::Field> columns, PageFile file)
    : format_(format), columns_(std::move(columns)) {
  for (const iceberg::Field& column : columns_) stored_types_.push_back(column.type);
  files_.push_back(std::move(file));
}

void CleanRows::AddConstant(iceberg::Field column, const std::optional<std::string>& value) {
  columns_.push_back(std::move(column));
  stored_types_.push_back({iceberg::TypeId::kString});
  for (PageFile& file : files_) file.AddConstant(value);
}

void CleanRows::Absorb(CleanRows other) {
  // Copying this much takes about as long as the engine takes to open one more file.
  constexpr int64_t kWorthCopying = 256 << 10;
  for (PageFile& file : other.files_) {
    if (file.size() <= kWorthCopying) {
      files_.back().Absorb(file);
    } else {
      files_.push_back(std::move(file));
    }
  }
}

std::string CleanRows::Select() const {
  std::vector<std::string> items;
  items.reserve(columns_.size());
  for (const iceberg::Field& column : columns_) {
    items.push_back(fmt::format("CAST(c{} AS {}) AS {}", items.size(),
                                engine::SqlTypeName(column.type), engine::QuoteName(column.name)));
  }
  std::vector<std::string> paths;
  for (const PageFile& file : files_) {
    file.WriteFooter(stored_types_);
    paths.push_back(engine::QuoteFile(file.path()));
  }
  return fmt::format("SELECT {} FROM read_parquet([{}], hive_partitioning=false)",
                     Join(items, ", "), Join(paths, ", "));
}

std::string CleanRows::Shape() const {
  std::string shape;
  for (size_t i = 0; i < columns_.size(); ++i) {
    shape += engine::QuoteName(columns_[i].name) + engine::SqlTypeName(columns_[i].type);
    if (stored_types_[i] != columns_[i].type) shape += " as text";
  }
  return shape;
}

int64_t CleanRows::Bytes() const {
  int64_t bytes = 0;
  for (const PageFile& file : files_) bytes += file.size();
  return bytes;
}

}  // namespace lakana::ingest
