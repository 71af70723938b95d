// Runs a project's unit tests. A plain query runs once, with the given rows in the place of its
// tables. Any other asset is really built, on the workbench.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/reflection/json_codec.h"
#include "run/selection.h"
#include "test_runner/workbench.h"

namespace lakana::test_runner {

// These structs are the command's JSON, so their members' names are keys.
struct CaseResult {
  std::string asset;
  std::string name;
  std::string path;
  std::int64_t line = 0;
  std::string state;  // `passed`, `failed` if the rows differ, or `errored`.
  std::vector<std::string> differences;
  std::optional<Error> error;
  std::int64_t elapsed_ms = 0;
};

struct TestReport {
  std::int64_t passed = 0;
  std::int64_t failed = 0;  // It includes the cases that errored.
  std::vector<CaseResult> cases;
};

// Names and types, as `table get` shows them.
using ShownColumns = std::vector<std::pair<std::string, std::string>>;
// Returns the columns of a table that the project alone doesn't settle, or none.
using ColumnFinder = std::function<ShownColumns(const std::string& table)>;

// Throws project::Refusal if a file of cases can't be read.
TestReport RunUnitTests(Workbench& bench, const run::Selection& selection,
                        const ColumnFinder& find_columns);

// Returns why a case didn't pass, with its place. REQUIRES: it didn't.
Error FailureOf(const CaseResult& result);

}  // namespace lakana::test_runner
