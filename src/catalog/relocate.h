// Iceberg's paths are absolute, so a store that was moved or copied needs its metadata rewritten.
#pragma once

#include <filesystem>
#include <string>

#include "db/database.h"
#include "engine/engine.h"
#include "storage/object_store.h"

namespace lakana::catalog {

// Points every snapshot of every table at `store`, without reading or writing the old place.
// It goes table by table, so it can be interrupted and begun again.
// Position deletes name files too, so the engine writes those again, by way of `scratch`.
// A file that is damaged or missing is left behind with all beneath it, and noted in the instance's
// fact kLeftBehind. REQUIRES: nothing else writes to a table that names another place.
void RelocateTables(db::Database& database, storage::ObjectStore& store, engine::Engine& engine,
                    const std::filesystem::path& scratch, const Cancellation& cancel);

inline constexpr const char* kLeftBehind = "left_behind";

// Whether a file that this fact names is whole again, so that RelocateTables can go on.
bool HasFileComeBack(const std::string& left_behind, storage::ObjectStore& store);

}  // namespace lakana::catalog
