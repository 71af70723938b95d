// Top-level columns that get another name and keep their id, and so their values.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace lakana::iceberg {

struct Field;

// An asset's `renamed_columns`: for each column, the names that it had, newest first.
using RenamedColumns = std::map<std::string, std::vector<std::string>>;

struct ColumnRename {
  std::int64_t id = 0;
  std::string from;
  std::string to;
};

// Applies all the renames at once, so two columns may swap their names.
std::vector<Field> WithRenames(std::vector<Field> fields, const std::vector<ColumnRename>& renames);

// Returns the columns whose id has another name in `after`.
std::vector<ColumnRename> FindRenames(const std::vector<Field>& before,
                                      const std::vector<Field>& after);

// Pairs each column that `result` lacks with a new one that could hold its values, in order.
std::vector<ColumnRename> GuessRenames(const std::vector<Field>& table,
                                       const std::vector<Field>& result);

}  // namespace lakana::iceberg
