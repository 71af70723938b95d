// A user's query: checked against the allow-list, and with every table that it names located.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/cancel.h"
#include "engine/engine.h"

namespace lakana::engine {

// Replaces bytes [begin, end) of the query.
struct TextEdit {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string text;
};

struct TableReference {
  std::string name;  // As written, its parts joined by dots.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string before;  // What must stand around a subquery that takes the name's place.
  std::string after;
};

struct ParsedQuery {
  std::string text;  // Without comments or a final semicolon, at the same offsets.
  std::vector<TableReference> tables;      // In order; never a CTE.
  std::vector<TextEdit> qualifiers;        // `raw.t.id` shortened to match its table's alias.
  std::vector<std::string> named_columns;  // Those of the result that are known without binding.
  bool ordered = false;                    // Whether it ends in ORDER BY.
};

// Throws kQuery, with an offset into `sql` where one is known.
ParsedQuery ParseQuery(std::string_view sql, Engine& engine, const Cancellation& cancel);

}  // namespace lakana::engine
