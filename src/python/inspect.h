// Reads Python assets with `ast`, without running them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/cancel.h"
#include "base/error.h"

namespace lakana::python {

struct SourceFile {
  std::string path;  // Relative to the project.
  std::string bytes;
};

// One keyword argument of `@asset(...)`. Its name is known, and its literal has the right type.
struct Argument {
  std::string json;  // The value.
  int line = 0;
};

struct Declaration {
  std::string function;
  int line = 0;         // Of the decorator.
  std::string summary;  // The docstring's first paragraph.
  std::string syntax;   // Of a pure asset: the file's tree, which has no comments or places.
  std::map<std::string, Argument> arguments;
  std::map<std::string, int> input_lines;  // By parameter: where `inputs` names it.
  // By name, in lower case: where the file first calls `lakana.var` with it as a literal.
  std::map<std::string, int> variable_lines;
  std::vector<Error> problems;  // Each with its location.
};

// One declaration for each file, in order, from one helper process.
// Throws if no Python can be found.
std::vector<Declaration> InspectAssets(const std::vector<SourceFile>& files,
                                       const Cancellation& cancel);

}  // namespace lakana::python
