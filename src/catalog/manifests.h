// A snapshot's manifests, in the store.
#pragma once

#include <string>
#include <vector>

#include "catalog/objects.h"
#include "iceberg/manifest.h"
#include "iceberg/metadata.h"
#include "storage/object_store.h"

namespace lakana::catalog {

// The rows of its manifest list, each with its counts.
std::vector<iceberg::ManifestFile> ReadManifests(storage::ObjectStore& store,
                                                 const iceberg::Snapshot& snapshot);

// Throws kCorrupt unless they hold as many rows as its summary says. Another engine's list has no
// checksum, and one that is cut after its header still parses.
void CheckRowCount(const iceberg::Snapshot& snapshot,
                   const std::vector<iceberg::ManifestFile>& manifests);

// Those with the status `deleted` too.
std::vector<iceberg::ManifestEntry> ReadEntries(storage::ObjectStore& store,
                                                const iceberg::ManifestFile& manifest);

// Writes one manifest for `snapshot`, of which it takes the id and the sequence number.
// REQUIRES: an entry; all have one spec, and are all of data or all of deletes.
iceberg::ManifestFile PutManifest(storage::ObjectStore& store, const Object& object,
                                  const iceberg::TableMetadata& metadata,
                                  const iceberg::Snapshot& snapshot,
                                  const std::vector<iceberg::ManifestEntry>& entries);

// Likewise, as many as any entries need.
std::vector<iceberg::ManifestFile> PutManifests(storage::ObjectStore& store, const Object& object,
                                                const iceberg::TableMetadata& metadata,
                                                const iceberg::Snapshot& snapshot,
                                                std::vector<iceberg::ManifestEntry> entries);

// Returns its key.
std::string PutManifestList(storage::ObjectStore& store, const Object& object,
                            const iceberg::Snapshot& snapshot,
                            const std::vector<iceberg::ManifestFile>& manifests);

}  // namespace lakana::catalog
