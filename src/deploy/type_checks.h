// Type-checks a candidate, also using what earlier runs recorded.
#pragma once

#include <string>
#include <vector>

#include "deploy/deploys.h"
#include "project/types/inferred_schemas.h"

namespace lakana::deploy {

struct CompileCache;

// Fills in the compilation's `types`, and its assets' `inferred`. `cache` may be null.
void CheckTypes(const query::Context& context, Candidate& candidate,
                project::InferredSchemas& schemas, SourceColumns sources, CompileCache* cache);

struct RunScope {
  std::vector<bool> selected;
  std::vector<std::string> overrides;  // The run's `--var` values.
  bool full_refresh = false;
};

// Narrows `types` to the findings that concern one run. A selected asset's error is kept only if it
// still occurs with the run's options, and with the other assets' tables as they are.
void NarrowTypesToRun(const query::Context& context, const Candidate& candidate,
                      const RunScope& scope, project::TypeReport& types);

// Returns what automatic refresh can do for each plain SQL table. REQUIRES: CheckTypes has run.
std::vector<project::RefreshCapability> FindRefreshCapabilities(const query::Context& context,
                                                                const Candidate& candidate);

}  // namespace lakana::deploy
