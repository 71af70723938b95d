// The files that one run takes, read as one table and written as its data files.
// Files with the same columns are joined before the engine sees them.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "iceberg/manifests/manifest.h"
#include "ingest/part.h"
#include "query/context.h"

namespace lakana::sources {

// Reads the parts so that they all fit the columns that it returns: those of `like.table_columns`,
// and then the files' others. `_file` isn't among them. A file that lacks a column of `renamed` may
// have it under a former name. A folder such as `region=eu/` gives a column too, unless that is new
// and `may_add_folder` refuses its name.
std::vector<iceberg::Field> ReadBatch(
    const query::Context& context, ingest::DataFile like, const iceberg::RenamedColumns& renamed,
    std::vector<ingest::Part>& parts, std::vector<std::string>& notes,
    const std::function<bool(const std::string&)>& may_add_folder = {});

// Writes the parts under `folder`, as a few data files however many parts there are.
std::vector<iceberg::DataFile> WriteBatch(const query::Context& context,
                                          const std::vector<iceberg::Field>& fields,
                                          const iceberg::PartitionSpec& spec,
                                          std::vector<ingest::Part>& parts,
                                          const std::filesystem::path& folder);

}  // namespace lakana::sources
