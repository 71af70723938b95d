// A check's result, which unlike a table's may have any names and any types.
#pragma once

#include <cstdint>
#include <filesystem>

#include "query/bind.h"

namespace lakana::query {

// Numbers the later columns of one name, as after `SELECT *` from a join: `id`, `id_1`.
BoundQuery WithDistinctNames(BoundQuery rows);

// Writes them as Parquet; as text, if Parquet can't hold a value. Returns their number.
std::int64_t WriteBadRows(const Context& context, const BoundQuery& rows,
                          const std::filesystem::path& file);

}  // namespace lakana::query
