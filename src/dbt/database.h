// The DuckDB file that dbt built, which is only ever read.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "dbt/manifest.h"
#include "engine/engine.h"
#include "engine/types/find_column.h"

namespace lakana::dbt {

using Columns = std::vector<engine::Column>;
using engine::FindColumn;

// An engine of the import's own, which may also read the project's data files. Their paths start at
// the dbt project's folder, so that must be the working folder.
class ImportEngine {
 public:
  ImportEngine(const Manifest& manifest, std::vector<fs::path> folders, const Cancellation& cancel);

  // Returns nothing if the query doesn't bind.
  std::optional<Columns> Describe(const std::string& sql);
  Json Execute(const std::string& sql) { return engine_.Execute(sql, cancel_); }
  // Returns a new, empty folder that the engine may use.
  fs::path NewFolder();

  engine::Engine& engine() { return engine_; }
  const Cancellation& cancel() const { return cancel_; }

 private:
  TempDir scratch_;
  engine::Engine engine_;
  const Cancellation& cancel_;
  int folders_ = 0;
};

class Database : public ImportEngine {
 public:
  // Throws kNotFound or kInvalid if the file can't be opened.
  Database(const Manifest& manifest, const fs::path& file, const Cancellation& cancel);

  // Returns nothing if the file lacks the node's table.
  std::optional<Columns> ColumnsOf(const Node& node) { return Describe("FROM " + node.relation); }
  // Whether the node's table exists, and has several rows for a value of these columns.
  bool RepeatsKey(const Node& node, const std::vector<std::string>& columns);
  // Writes a query's rows to a Parquet file, with the types that a table gives them.
  fs::path Export(const std::string& query);
};

}  // namespace lakana::dbt
