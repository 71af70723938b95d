// The columns of a Parquet file, read from its footer without the engine.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace lakana::engine {

struct ParquetNode {
  std::string name;
  std::optional<int> field_id;
  std::size_t column = 0;  // The index of the top-level node that it is, or is in.
};

// Every node of the schema but its root, each before those inside it. Throws kCorrupt, with a
// reason that doesn't name the file, or kStorage.
std::vector<ParquetNode> ReadParquetSchema(const std::filesystem::path& file);

}  // namespace lakana::engine
