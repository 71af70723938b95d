// Looks up a column of a result by its name.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "engine/types/sql_type.h"

namespace lakana::engine {

// Returns null if there is no column of that name, in any case.
inline const Column* FindColumn(const std::vector<Column>& columns, const std::string& name) {
  const auto found = std::ranges::find(
      columns, FoldColumn(name), [](const Column& column) { return FoldColumn(column.name); });
  return found == columns.end() ? nullptr : &*found;
}

}  // namespace lakana::engine
