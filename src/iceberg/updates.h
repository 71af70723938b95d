// What a client of the REST protocol may ask of a table's metadata. Nothing here opens a file.
// Each throws kInvalid or Json's exceptions for a bad request, and kConflict for one that was made
// from another state of the table, which the client may make again.
#pragma once

#include "base/json_fwd.h"
#include "iceberg/metadata.h"

namespace lakana::iceberg {

// From a CreateTableRequest, with new ids for its fields. It has no uuid, location or time.
TableMetadata CreateMetadata(const Json& request);

// `base` is null for a table that doesn't exist.
void CheckRequirements(const TableMetadata* base, const Json& requirements);

// In order, and then checks the whole. A table with no schema is one that they create.
// REQUIRES: `metadata` has been advanced.
void ApplyUpdates(TableMetadata& metadata, const Json& updates);

}  // namespace lakana::iceberg
