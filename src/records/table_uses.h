// What an environment's deployments and views make of its tables: which they read, and which they
// have left behind.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "query/context.h"

namespace lakana::records {

struct Readers {
  std::vector<std::string> names;
  std::int64_t hidden = 0;  // How many more there are, which the caller may not see.
};

// Returns the other views, and the deployed assets and their checks, that name `table`.
Readers FindReaders(const query::Context& context, const std::string& table);

// Returns the folded names of the tables and views that an asset last wrote, and that no deployment
// builds, reads, declares as external, or is about to rename. Those that a rollback left don't
// count.
std::set<std::string> FindTablesOfRemovedAssets(const query::Context& context);

}  // namespace lakana::records
