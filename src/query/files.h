// A user's data file as a query.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ingest/data_file.h"
#include "query/bind.h"

namespace lakana::query {

// The query lasts as long as `folder`, an empty one in the scratch folder. What the reader skipped,
// renamed or assumed goes to `notes`.
BoundQuery BindDataFile(const Context& context, const ingest::DataFile& file,
                        const std::filesystem::path& folder, std::vector<std::string>& notes);

}  // namespace lakana::query
