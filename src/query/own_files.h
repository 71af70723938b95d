// When a reader may scan a table's own files, instead of a copy of its rows.
#pragma once

#include <filesystem>
#include <vector>

#include "query/bind.h"

namespace lakana::query {

// The data files of `table`, one of BindTables' results, if they hold exactly its rows and columns
// for any reader of Parquet. None for a view, a table under a policy, an empty table, or one with
// deletes or a file from an older schema or another writer.
std::vector<std::filesystem::path> OwnFilesOf(const Context& context, const BoundQuery& table);

}  // namespace lakana::query
