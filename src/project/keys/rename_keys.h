// The keys `renamed_from` and `renamed_columns`, as far as they can be judged without a catalog.
#pragma once

#include "project/keys/key.h"
#include "project/manifest/manifest.h"

namespace lakana::project {

// These throw at the entry's place.
void ReadRenamedFrom(const YamlNode& entry, Draft& draft);
void ReadRenamedColumns(const YamlNode& entry, Draft& draft);
void RequireOwnColumns(const YamlNode& entry, Draft& draft);

// Gives a problem to the assets that claim the same former name, or each other's names. Afterwards
// no assets' `renamed_from` form a cycle.
void RefuseTangledRenames(Manifest& manifest);

}  // namespace lakana::project
