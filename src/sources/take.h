// Stages the next version of a source's table.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "ingest/data_file.h"
#include "query/context.h"
#include "sources/file_set.h"
#include "sources/keyed_files.h"

namespace lakana::sources {

struct Source {
  std::string path;        // The pattern.
  std::string definition;  // Its YAML file, for hints.
  ingest::ReadOptions options;
  bool incremental = false;  // If false, all the files are read, and replace the table's rows.
  bool evolve_schema = false;
  std::vector<std::string> partition_by;
  iceberg::RenamedColumns renamed_columns;  // A file may have a column under any of its names.
  std::optional<Keyed> keyed;               // Set for a merge or a history.
  bool full_refresh = false;
};

// Changes whenever a file comes, goes or may have changed.
std::string HashListing(const std::vector<ListedFile>& listed);

// With no new or changed file, an incremental source has no change. A race with another writer of
// `target` ends in kCommitConflict when the change is published.
write::StagedWrite TakeFiles(const query::Context& context, const catalog::Object& target,
                             const Source& source, const Reach& reach,
                             const std::function<void(std::string_view)>& log);

}  // namespace lakana::sources
