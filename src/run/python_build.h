// Runs a Python asset's function: its inputs go out as Parquet files, and its result comes back.
#pragma once

#include <filesystem>
#include <optional>

#include "run/build_asset.h"

namespace lakana::run {

// The result lasts as long as `folder`, an empty one in the scratch folder. An incremental that
// returns a frame with no columns gives nothing.
std::optional<query::BoundQuery> RunPythonAsset(const query::Context& context, const Build& build,
                                                const catalog::Object& target,
                                                std::int64_t timeout_seconds,
                                                const std::filesystem::path& folder);

// For an asset that makes an artifact: stages its new version.
query::StagedWrite RunArtifactAsset(const query::Context& context, const Build& build,
                                    const catalog::Object& target, std::int64_t timeout_seconds);

}  // namespace lakana::run
