// Writes an Excel workbook: its sheets and the parts that list them, packed by libzip.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "engine/sql/spliced_sql.h"
#include "query/context.h"

namespace lakana::query {

class WorkbookWriter {
 public:
  explicit WorkbookWriter(const Context& context);

  // Runs `sql` into a new sheet, and returns the number of rows. The sheet's name is as near to
  // `name` as Excel allows. Throws kTooLarge if the result doesn't fit.
  std::int64_t AddSheet(std::string_view name, const engine::SplicedSql& sql);

  // Makes `file`. REQUIRES: a sheet was added.
  void Save(const std::filesystem::path& file) const;

 private:
  const Context& context_;
  TempDir folder_;
  std::vector<std::string> names_;
};

}  // namespace lakana::query
