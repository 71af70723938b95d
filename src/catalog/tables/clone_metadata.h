// Until its first write, a clone's table points to its source's metadata file. Some engines, such
// as ClickHouse, read only a metadata file that lies in the table's own folder. They get a copy
// there, which is made on first use. The catalog never points to it.
#pragma once

#include <optional>
#include <string>

#include "catalog/objects.h"
#include "storage/object_store.h"

namespace lakana::catalog {

// Returns the key that the copy has or would have, unless the table has a metadata file of its own.
std::optional<std::string> MetadataCopyKey(const Object& table);

// Returns the key of the published table's own metadata file, or else of the copy. If the copy
// can't be made, it warns and returns the key that the table points to.
std::string MetadataInOwnFolder(storage::ObjectStore& store, const Object& table);

}  // namespace lakana::catalog
