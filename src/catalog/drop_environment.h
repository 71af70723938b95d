#pragma once

#include "catalog/environments.h"

namespace lakana::catalog {

// With all that it holds: namespaces, tables, grants, deploys and runs.
// The collector takes the files.
// Throws kConflict if it is protected.
void DropEnvironment(db::Transaction& tx, const access::Caller& caller,
                     const Environment& environment);

}  // namespace lakana::catalog
