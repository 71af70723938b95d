// Folders such as `region=eu/`, which give a column to the rows of the files in them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/part.h"

namespace lakana::ingest {

struct FolderValue {
  std::string column;
  std::optional<std::string> value;  // Unset for NULL.
};

// Returns the values that the folders of a file's path give. The innermost folder of a name wins.
std::vector<FolderValue> FolderValuesOf(std::string_view path);

// Gives each part, which has been read, the columns of its `values` that it lacks. A column that
// `like.table_columns` lacks is added there, with a type that holds the values of all the parts.
void AddFolderColumns(DataFile& like, std::vector<Part>& parts,
                      const std::vector<std::vector<FolderValue>>& values);

}  // namespace lakana::ingest
