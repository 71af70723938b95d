// What was renamed in a clone since its base, so that a promotion renames it in the target too,
// instead of deleting one table or column and adding another.
#pragma once

#include <string>
#include <vector>

#include "catalog/objects.h"
#include "query/context_fwd.h"

namespace lakana::promote {

struct TableRename {
  std::string from;  // Both names are folded.
  std::string to;
};

// Returns them in an order in which each finds its name free. Throws kConflict if there is none.
std::vector<TableRename> FindTableRenames(db::Transaction& tx, const catalog::Environment& clone);

// Returns the columns of `target` that `source`, its counterpart in `clone`, has renamed.
std::vector<iceberg::ColumnRename> FindColumnRenames(const query::Context& clone,
                                                     const catalog::Object& source,
                                                     const catalog::Object& target);

}  // namespace lakana::promote
