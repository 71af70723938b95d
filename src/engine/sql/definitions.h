// What a project adds to its SQL: variables, macros, and tables that need no namespace.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace lakana::engine {

struct FunctionCall {
  std::string name;    // In lower case.
  std::size_t offset;  // The offset of its name.
};

// One `CREATE MACRO` statement that passed the allow-list and reads no table.
struct Macro {
  std::string name;  // In lower case.
  std::string path;  // Empty for a view's copy.
  int line = 0;      // Where `text` starts.
  std::string text;  // Whole lines, of which the statement is bytes [begin, end).
  std::size_t begin = 0;
  std::size_t end = 0;
  // Its calls of macros and of DuckDB's functions, with offsets from `begin`.
  std::vector<FunctionCall> calls;
};

// For each table that a query names without a namespace, its whole name. The keys are folded.
using WholeNames = std::map<std::string, std::string>;

// The first two maps are keyed by lower-case name.
struct Definitions {
  std::map<std::string, std::string> variables;  // Each as a SQL literal.
  std::map<std::string, Macro> macros;
  WholeNames whole_names;
  bool reads_files = false;  // Whether `FROM 'orders.csv'` is allowed.
};

}  // namespace lakana::engine
