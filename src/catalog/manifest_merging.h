// Keeps a table's manifests few, however many commits it has had.
#pragma once

#include <vector>

#include "catalog/manifests.h"

namespace lakana::catalog {

// Of the `manifests` that `snapshot` takes over from its parent, joins those of about one size
// where there are many. So a file's entry is rewritten only a few times in all.
void MergeManifests(storage::ObjectStore& store, const Object& object,
                    const iceberg::TableMetadata& metadata, const iceberg::Snapshot& snapshot,
                    std::vector<iceberg::ManifestFile>& manifests);

}  // namespace lakana::catalog
