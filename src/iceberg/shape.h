// How wide and how deep a table or a result may be. Each refusal is a kQuery.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "iceberg/schema.h"

namespace lakana::iceberg {

// Structs, lists and maps, one inside another.
inline constexpr int kMaxTypeDepth = 50;
// Lists and maps alone: the time that DuckDB takes to read a column doubles with each.
inline constexpr int kMaxListDepth = 16;

// `subject` starts the message: "the result".
void CheckWidth(std::string_view subject, std::size_t columns);
// For a type in `column` that lies inside `depth` others, of which `lists` are lists or maps.
void CheckDepth(std::string_view column, int depth, int lists = 0);

// Both, for a table. A struct counts as many columns as it has fields.
void CheckShape(const std::vector<Field>& fields);

}  // namespace lakana::iceberg
