// Iceberg's paths are absolute, so a store that was moved or copied needs its metadata rewritten.
#pragma once

#include <filesystem>

#include "db/database.h"
#include "engine/engine.h"
#include "storage/object_store.h"

namespace lakana::catalog {

// Points every snapshot of every table at `store`, without reading or writing the old place.
// It goes table by table, so it can be interrupted and begun again.
// Position deletes name files too, so the engine writes those again, by way of `scratch`.
// REQUIRES: nothing else uses the instance.
void RelocateTables(db::Database& database, storage::ObjectStore& store, engine::Engine& engine,
                    const std::filesystem::path& scratch, const Cancellation& cancel);

}  // namespace lakana::catalog
