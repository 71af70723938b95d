// What a deploy compiles a project into. It is all that a run reads.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/definitions.h"
#include "project/manifest/asset.h"
#include "project/manifest/job.h"
#include "project/manifest/variables.h"

namespace lakana::project {

// A table that the project reads, and declares that it doesn't build.
struct ExternalTable {
  std::string name;
  std::string path;
  std::vector<ingest::ColumnType> columns;  // The columns that its YAML file declares, if any.
};

struct Manifest {
  std::string project;
  std::string compiler;                      // The release that made it.
  std::map<std::string, std::string> files;  // Hashes, by path.
  std::vector<Asset> assets;                 // In order of their folded names.

  Variables variables;  // In the deploy's environment.
  std::map<std::string, engine::Macro> macros;
  std::vector<Job> jobs;  // In order of their names.

  std::vector<std::string> search_path;
  std::map<std::string, ExternalTable> external_tables;  // By folded name.
  // Returns the external table of this name if it has declared columns, and otherwise null.
  const ExternalTable* FindDeclared(std::string_view name) const;

  // The tables that have checks but aren't the project's, in order of their folded names.
  std::vector<Asset> checked_inputs;
  // Moves `checked_inputs` into `assets`, for code that orders tasks.
  void MergeCheckedInputs();

  // What `query::Bind` and `engine::ParseQuery` need for the project's SQL.
  // `whole_names` are those of one asset or check.
  engine::Definitions Definitions(const engine::WholeNames& whole_names = {}) const;
  std::optional<std::size_t> IndexOf(std::string_view name) const;
  const Asset* Find(std::string_view name) const;
};

}  // namespace lakana::project
