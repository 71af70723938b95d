// Compares a result with the rows that a case expects.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "test_runner/rows.h"

namespace lakana::test_runner {

// A row's values as the engine writes them, with nothing for NULL.
using TextRow = std::vector<std::optional<std::string>>;

struct Comparison {
  const TypedColumns& columns;
  const Rows& written;            // The expected rows, which say where they are and what they omit.
  std::vector<TextRow> expected;  // The same rows, in the columns' types.
  std::vector<TextRow> actual;
  bool is_ordered = false;
};

// Returns a line for each difference, up to a limit. Floats may differ by a rounding error.
std::vector<std::string> FindDifferences(const Comparison& comparison);

}  // namespace lakana::test_runner
