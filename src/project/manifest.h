// What a deploy compiles a project into. It is all that a run reads.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "catalog/texts.h"
#include "engine/definitions.h"
#include "engine/parsed_query.h"
#include "ingest/data_file.h"
#include "project/check.h"
#include "project/job.h"
#include "project/variables.h"

namespace lakana::project {

enum class AssetKind : std::uint8_t { kSql, kPython, kSeed, kSource };
enum class Materialization : std::uint8_t { kTable, kView, kIncremental, kMerge };

std::string_view KindName(AssetKind kind);
std::optional<AssetKind> ParseKind(std::string_view name);
std::string_view MaterializationName(Materialization materialization);
std::optional<Materialization> ParseMaterialization(std::string_view name);

// What is missing is the instance's default when the asset runs. Times are seconds.
struct RunPolicy {
  std::optional<std::int64_t> retries;
  std::optional<std::int64_t> retry_delay;
  std::optional<std::int64_t> timeout;

  bool operator==(const RunPolicy& other) const = default;
};

// What type checking found of an asset. All is empty where it couldn't tell.
struct Inferred {
  std::string key;                     // Of all that `result` depends on.
  std::vector<engine::Column> result;  // Of its query, or of its seed's file.
  // Names and types that its table or view will have. Of a Python asset or a source, its last.
  std::vector<std::pair<std::string, std::string>> columns;
  std::string checks_key;  // Of all that its checks depend on, if each was bound without a finding.

  bool operator==(const Inferred& other) const = default;
};

struct Asset {
  std::string name;
  std::string path;
  AssetKind kind = AssetKind::kSql;
  int line = 1;  // Where its query or its decorator starts.
  catalog::Texts texts;
  RunPolicy policy;
  std::vector<Input> inputs;
  // The assets that are built first: its inputs and its checks', also through views that aren't
  // the project's. Also those of the manifest's `checked_inputs` that it reads.
  std::vector<std::string> parents;

  Materialization materialization = Materialization::kTable;
  std::string incremental_key;
  std::vector<std::string> unique_key;
  std::string lookback;  // As written.
  std::vector<std::string> partition_by;
  bool evolve_schema = false;
  bool full_refresh = true;  // Whether `--full-refresh` applies.
  bool needs_column_docs = false;

  // Those that it uses, also through macros. Of a Python asset, only what its own file names.
  std::vector<std::string> variables;
  std::vector<std::string> macros;

  // Of a SQL or a pure Python asset's code, apart from comments and layout.
  std::string code_hash;
  std::string unsteady;  // What in its own SQL differs from run to run, such as `now()`.
  bool pure = false;     // Whether a Python asset reads nothing but its inputs.

  bool on_spark = false;       // Whether it says `engine: spark`.
  std::size_t sql_offset = 0;  // In its decoded file.
  std::string function;
  bool exact_decimals = false;
  std::vector<std::string> secrets;  // The names that a Python asset may ask for.
  bool is_artifact = false;
  std::optional<std::int64_t> keep_versions;
  bool lazy = false;
  std::int64_t memory = 0;  // In bytes; 0 for no limit.
  std::int64_t cpus = 1;
  std::string options_path;  // A seed's YAML file, which may not exist.
  ingest::ReadOptions read_options;
  std::string source_path;  // A source's pattern.

  std::vector<Check> checks;
  bool only_checked = false;  // Its task runs its checks, and builds nothing.

  // An asset with problems can't run. Only a run that selects others deploys one.
  std::vector<Error> problems;
  // With problems, its inputs may be unknown: these are the assets that its file names anywhere.
  std::vector<std::string> mentions;

  // As a Python asset declares it: for a column, the `namespace.table.column`s that make it.
  std::map<std::string, std::vector<std::string>> column_lineage;
  Inferred inferred;                                  // No part of its definition.
  std::shared_ptr<const engine::ParsedQuery> parsed;  // Held from its reading to its type check.

  // Splits `namespace.table.column` into one of `inputs` and the rest.
  std::optional<std::pair<std::string, std::string>> FindInputColumn(std::string_view name) const;

  // Whether a run builds on the rows that its table has.
  bool KeepsRows() const {
    return materialization == Materialization::kIncremental ||
           materialization == Materialization::kMerge;
  }
  bool operator==(const Asset& other) const = default;
};

struct Manifest {
  std::string project;
  std::string compiler;                      // The release that made it.
  std::map<std::string, std::string> files;  // Hashes, by path.
  std::vector<Asset> assets;                 // In order of their folded names.

  Variables variables;  // In the deploy's environment.
  std::map<std::string, engine::Macro> macros;
  std::vector<Job> jobs;  // In order of their names.

  // The tables that have checks but aren't the project's, in the same order.
  std::vector<Asset> checked_inputs;
  // Moves them in among the assets, for whatever orders tasks.
  void MergeCheckedInputs();

  // What `query::Bind` and `engine::ParseQuery` need for the project's SQL.
  engine::Definitions Definitions() const;
  std::optional<std::size_t> IndexOf(std::string_view name) const;
  const Asset* Find(std::string_view name) const;
};

}  // namespace lakana::project
