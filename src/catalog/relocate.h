// Iceberg's paths are absolute, so a store that was moved or copied needs its metadata rewritten.
#pragma once

#include "db/database.h"
#include "storage/object_store.h"

namespace lakana::catalog {

// Points every snapshot of every table at `store`, without reading or writing the old place.
// It goes table by table, so it can be interrupted and begun again.
// REQUIRES: nothing else uses the instance.
void RelocateTables(db::Database& database, storage::ObjectStore& store);

}  // namespace lakana::catalog
