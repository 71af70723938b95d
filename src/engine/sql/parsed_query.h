// A user's query: checked against the allow-list, and with every table that it names located.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cancel.h"
#include "engine/engine.h"
#include "engine/sql/definitions.h"

namespace lakana::engine {

// Replaces bytes [begin, end) of the query.
struct TextEdit {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string text;
};

// `AT (VERSION => value)` or `AT (TIMESTAMP => value)`, which is bytes [begin, end) of the query.
struct AtClause {
  bool by_time = false;
  std::size_t begin = 0;
  std::size_t value_begin = 0;  // The value ends before the closing parenthesis.
  std::size_t end = 0;
};

struct TableReference {
  std::string name;  // As written, its parts joined by dots.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string before;  // `before` and `after` must surround a subquery that replaces the name.
  std::string after;
  std::optional<AtClause> at;  // None for the table as it is now.
  bool is_short = false;       // Whether the text lacks the namespace that `name` was given.
  bool is_file = false;        // Whether `name` is a file's path, in single quotes.
};

struct ParsedQuery {
  std::string text;  // Without comments or a final semicolon, at the same offsets.
  std::vector<TableReference> tables;  // In order; never a CTE.
  std::vector<TextEdit> qualifiers;    // `raw.t.id` shortened to match its table's alias.
  // The result's column names that are known without binding.
  std::vector<std::string> named_columns;
  bool ordered = false;  // Whether it ends in ORDER BY.
  std::vector<FunctionCall> calls;
  std::vector<std::size_t> variable_columns;  // Where a variable is a whole column, with no alias.

  std::vector<TextEdit> substitutions;  // Variables' values, and the engine's names for macros.
  // The variables and macros that the query uses, directly or through macros. A macro comes after
  // those that it calls.
  std::vector<std::string> variables;
  std::vector<std::string> macros;
};

// Throws kQuery, with an offset into `sql` where one is known, or with a place in a macro's file.
ParsedQuery ParseQuery(std::string_view sql, Engine& engine, const Cancellation& cancel,
                       const Definitions& definitions = {});

// Gives their namespaces to the tables that `names` has. ParseQuery does this too.
void ApplyWholeNames(const WholeNames& names, ParsedQuery& query);

// Checks as ParseQuery does, but leaves variables and macros as they are, so the result can't be
// run.
ParsedQuery ParseUnresolved(std::string_view sql, Engine& engine, const Cancellation& cancel);

}  // namespace lakana::engine
