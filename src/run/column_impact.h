// What deploying and running a candidate would do to the columns that exist now.
#pragma once

#include <string>
#include <vector>

#include "run/deploys.h"

namespace lakana::run {

struct ColumnImpact {
  struct Change {
    std::string table;
    std::string column;
    std::string before;  // Its type; "" if it is new.
    std::string after;   // "" if it goes.
  };
  struct Break {
    std::string table;
    std::string column;
    std::string needs;  // The `namespace.table.column` that goes, changes its type or breaks.
  };

  std::vector<Change> changes;
  std::vector<Break> broken;  // Nearest first.
};

// Only of what the caller may read. `stale` has an entry for each asset.
ColumnImpact FindColumnImpact(const query::Context& context, const Candidate& candidate,
                              const std::vector<bool>& stale);

}  // namespace lakana::run
