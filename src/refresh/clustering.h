// Rebuilds a large table so that each of its files has a narrow range of one key, and a refresh
// rewrites few files. Sorting the result does that, but costs a fifth more than the query. So where
// the largest input's files already divide by the key, the query runs once for each of their
// ranges.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "refresh/input.h"
#include "refresh/rules/analysis.h"
#include "write/strategies/replace.h"

namespace lakana::refresh {

// Returns about how many of the largest input's rows a range has. It is only a few if the settings
// say to ignore costs, so that tests on small tables divide them too.
std::int64_t RowsPerRange(const query::Context& context);

struct ReplaceClustered : write::Replace {
  KeyColumn key;
  std::size_t largest = 0;  // The input with the most rows.
  // The tables that the written query read. It must outlive the write.
  std::deque<Input>* inputs = nullptr;
  Rebinder rebind;

  void Write(write::TableWrite& write, const query::BoundQuery& rows) const;
};

}  // namespace lakana::refresh
