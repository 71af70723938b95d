// In one environment, a table or an artifact is an asset of at most one deployed project.
#pragma once

#include <string>
#include <vector>

#include "catalog/environments.h"
#include "project/manifest/manifest.h"

namespace lakana::records {

// Returns the name of the project whose deployment has an asset of this name, or "".
std::string ProducerOf(db::Transaction& tx, const catalog::Environment& environment,
                       const std::string& name);

// A problem for each asset of `manifest` that another project produces.
std::vector<Error> FindContestedAssets(db::Transaction& tx, const catalog::Environment& environment,
                                       const std::string& project_id,
                                       const project::Manifest& manifest);

// Records that the project produces exactly the assets of `manifest`. Throws kConflict if another
// project produces one.
void ClaimAssets(db::Transaction& tx, const catalog::Environment& environment,
                 const std::string& project_id, const project::Manifest& manifest);

void CloneProducers(db::Transaction& tx, const catalog::Environment& source,
                    const catalog::Environment& clone);

}  // namespace lakana::records
