// Reads each kind of asset from its file. Each fills in assets that have a name, a path and a
// kind, and leaves what is wrong with one in its `problems`.
#pragma once

#include <vector>

#include "engine/engine.h"
#include "project/files/tree.h"
#include "project/read/config.h"
#include "project/read/table_search.h"
#include "secrets/indexes.h"

namespace lakana::project {

struct PythonCache;

struct ReadContext {
  const Tree& tree;
  const Config& config;
  const Settings& settings;
  // An earlier manifest by this release: a file with the same hash needn't be parsed again.
  const Manifest* previous;
  engine::Engine& engine;
  const Cancellation& cancel;
  const std::vector<secrets::Index>& indexes;
  engine::Definitions definitions;  // For every reader but ReadMacros.
  bool same_definitions = false;    // Whether `definitions` are the same as those of `previous`.
  TableSearch tables;
  const Manifest* deployed = nullptr;  // The last deploy, if this release made it.
  PythonCache* python_cache = nullptr;
};

// Fills in the manifest's macros. Returns whether they and its variables are as in `previous`.
bool ReadMacros(const ReadContext& context, Manifest& manifest, Findings& findings);

// Each returns its warnings.
std::vector<Error> ReadSqlAsset(const ReadContext& context, Asset& asset);
std::vector<Error> ReadSeed(const ReadContext& context, Asset& asset);
std::vector<Error> ReadSource(const ReadContext& context, Asset& asset);
std::vector<Error> ReadPythonAssets(const ReadContext& context, const std::vector<Asset*>& assets);

// What is wrong with the project's lock.
std::vector<Error> CheckLock(const ReadContext& context);

// Adds each file under `checks/` to its asset, or else to the manifest's `checked_inputs`. A check
// that has no table goes to `findings`.
// REQUIRES: the assets have been read.
void ReadCheckFiles(const ReadContext& context, const std::vector<catalog::Object>& existing,
                    Manifest& manifest, Findings& findings);

// Parses the SQL of each `expression` check, to find what it uses.
void ReadExpressionChecks(const ReadContext& context, Manifest& manifest);

// Checks `requirements`. `columns` are those that the asset is known to have.
void CheckRequirements(const Config& config, const std::vector<std::string>& columns, Asset& asset);

// The error for columns that `requirements.column_docs` wants described, if there are any.
std::optional<Error> FindUndescribedColumns(const Asset& asset,
                                            const std::vector<std::string>& columns);

}  // namespace lakana::project
