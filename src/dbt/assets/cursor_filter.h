// Recognizes the usual filter of an incremental model, as in
// `where ts > (select max(ts) - interval '3 days' from {{ this }})`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lakana::dbt {

struct CursorFilter {
  std::string key;                // The column of the model's own table.
  bool takes_ties = false;        // Whether it says `>=`.
  bool has_fallback = false;      // Whether `coalesce` gives an empty table a bound.
  std::int64_t seconds_back = 0;  // From an interval.
  std::int64_t number_back = 0;   // From a plain number.

  bool operator==(const CursorFilter& other) const = default;
};

// Returns nothing if `text` says anything more or else.
std::optional<CursorFilter> ParseCursorFilter(const std::string& text);

}  // namespace lakana::dbt
