// Iceberg's Java library compares uuids as signed numbers, though Iceberg and Parquet order them
// as unsigned. Whatever it skips by a uuid's statistics, it may skip wrongly, so Spark would lose
// rows. A file of ours therefore has no bounds for a uuid in its manifest, and none in its footer
// that Java reads.
#pragma once

#include <vector>

#include "iceberg/manifests/manifest.h"
#include "iceberg/schema.h"

namespace lakana::engine {

// Rewrites the footers of the local `files`, if `fields` have a uuid, and updates their sizes.
void HideUuidStatistics(const std::vector<iceberg::Field>& fields,
                        std::vector<iceberg::DataFile>& files);

}  // namespace lakana::engine
