// A table's uuid columns, whose statistics Iceberg's Java library misreads.
#pragma once

#include <string>
#include <vector>

#include "iceberg/schema.h"

namespace lakana::iceberg {

// Returns the names that lead to each uuid that a filter can name: a column, or a struct's field.
std::vector<std::vector<std::string>> UuidColumns(const std::vector<Field>& fields);

}  // namespace lakana::iceberg
