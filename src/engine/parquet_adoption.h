// Makes a data file of another writer's Parquet without encoding its rows again: its pages, under
// a footer of ours. That writer isn't trusted, so the engine reads every value for the statistics.
#pragma once

#include <optional>
#include <string_view>

#include "engine/parquet_writer.h"

namespace lakana::engine {

// The `created_by` of such a file. Its schema is the one that the engine writes.
inline constexpr std::string_view kAdoptedWriter = "lakana version 1.0.0 (build adopted)";

// Nothing unless `request.file` has the table's columns in order, none nested or in need of a cast,
// compressed with zstd in several row groups of one size, and the table has no partitions.
std::optional<iceberg::DataFile> AdoptParquet(const WriteRequest& request, Engine& engine,
                                              const Cancellation& cancel);

}  // namespace lakana::engine
