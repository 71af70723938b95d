// Getting past a table's metadata file when it is damaged or missing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/objects.h"
#include "iceberg/metadata.h"
#include "storage/object_store.h"

namespace lakana::catalog {

// Empty before its second commit.
std::string PreviousMetadataKey(db::Transaction& tx, const Object& table);

// The table as it was before its last commit, if that file is still there, and whole.
std::optional<iceberg::TableMetadata> LoadPreviousMetadata(db::Database& database,
                                                           storage::ObjectStore& store,
                                                           const Object& table);

// For a write that needs none of the table's rows. If its metadata file is damaged, points `table`
// to a new one, which nothing else refers to: the previous one's copy, or else one with no history.
// Returns the warning to give then.
std::vector<std::string> SalvageMetadata(db::Database& database, storage::ObjectStore& store,
                                         Object& table);

}  // namespace lakana::catalog
