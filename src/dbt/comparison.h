// Whether two queries give the same columns and the same rows, in any order.
#pragma once

#include <cstdint>
#include <string>

#include "dbt/database.h"

namespace lakana::dbt {

struct Comparison {
  enum class Result : std::uint8_t { kEqual, kDifferent, kNotCompared };

  Result result = Result::kEqual;
  std::string detail;
};

// Types may differ as they do when a table stores them, and integers and decimals in their width.
// Floats that differ only after their tenth digit are equal, since sums depend on their order.
Comparison Compare(ImportEngine& engine, const std::string& dbts_query,
                   const std::string& our_query);

}  // namespace lakana::dbt
