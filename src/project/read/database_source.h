// The rules for a source's YAML file that names a database.
#pragma once

#include "base/formats/yaml.h"
#include "project/manifest/asset.h"

namespace lakana::project {

// Whether the file has a key that only a database source takes.
bool NamesDatabase(const YamlNode& root);

// Throws kInvalid unless the keys, which have been read into `asset`, name one thing to read.
void CheckDatabaseSource(const YamlNode& root, const Asset& asset);

}  // namespace lakana::project
