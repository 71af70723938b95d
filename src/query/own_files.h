// When a reader may scan a table's own files, instead of a copy of its rows.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "query/bind.h"

namespace lakana::query {

struct TableFiles {
  std::vector<std::filesystem::path> paths;
  std::int64_t rows = 0;
};

// The data files of `table`, one of BindTables' results, if they hold exactly its rows and columns
// for any reader of Parquet. None for a view, a table under a policy, an empty table, or one with
// deletes or a file from an older schema or another writer.
TableFiles OwnFilesOf(const Context& context, const BoundQuery& table);

}  // namespace lakana::query
