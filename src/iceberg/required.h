// Only other engines make a column required. Our writes keep it so, and never put a NULL in it.
#pragma once

#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

namespace lakana::iceberg {

// The `fields` of a write that adds `files` to `table`. One that was required stays so if the
// files' statistics show no NULL in it, and else becomes optional. But a NULL in a column that
// `fields` itself requires is kQuery.
std::vector<Field> KeepRequired(const TableMetadata& table, std::vector<Field> fields,
                                const std::vector<DataFile>& files);

}  // namespace lakana::iceberg
