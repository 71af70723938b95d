// A deploy's checks: files in, a manifest and every problem out. It runs no user's code, installs
// nothing and changes nothing.
#pragma once

#include <string>
#include <vector>

#include "base/settings.h"
#include "catalog/objects.h"
#include "engine/engine.h"
#include "project/files/tree.h"
#include "project/manifest/manifest.h"
#include "project/types/type_report.h"
#include "secrets/indexes.h"

namespace lakana::project {

struct PythonCache;

struct CompileInput {
  const Tree& tree;
  std::string environment;
  const std::vector<catalog::Object>& existing;  // One snapshot of the catalog.
  const Manifest* deployed = nullptr;
  // An earlier compilation that had no `project_errors`. Its unchanged files aren't parsed again.
  const Manifest* previous = deployed;
  std::vector<secrets::Index> indexes;
  PythonCache* python_cache = nullptr;  // If set, uv isn't started.
};

struct Compilation {
  Manifest manifest;
  std::vector<Error> project_errors;  // These concern every asset.
  std::vector<Error> stray_errors;    // These concern files that are no asset.
  std::vector<Error> warnings;
  TypeReport types;  // Compile leaves it empty.

  // Returns the errors above and the assets' own, without duplicates, sorted by path and line.
  std::vector<Error> AllErrors() const;
  // Returns `warnings` and the warnings in `types`, sorted by path and line.
  std::vector<Error> AllWarnings() const;
};

// The project's name: `repo` in its `lakana.yaml`, or else its folder's.
std::string ProjectName(const std::filesystem::path& root);

Compilation Compile(const CompileInput& input, const Settings& settings, engine::Engine& engine,
                    const Cancellation& cancel);

}  // namespace lakana::project
