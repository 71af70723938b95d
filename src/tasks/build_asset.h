// Computes one asset, and stages its table, view or artifact. Nothing is published.
#pragma once

#include <functional>
#include <string_view>

#include "project/manifest/manifest.h"
#include "python/task.h"
#include "query/bind.h"
#include "refresh/refresh.h"
#include "write/run_terms.h"
#include "write/staged_write.h"

namespace lakana::tasks {

struct Build {
  const project::Manifest& manifest;
  const project::Asset& asset;
  bool full_refresh = false;
  python::TaskRunner& python;
  std::function<void(std::string_view)> log;
  std::string run_id;
  std::string commit;    // The deploy's git commit, if it is known.
  bool rebuild = false;  // Whether the run asks for plain tables to be computed in full.
  write::RunTerms terms;
};

struct BuiltAsset {
  write::StagedWrite write;
  std::optional<refresh::Report> refresh;  // Set for a plain SQL table.
};

// Enforces the asset's timeout. Every error but a cancellation has a location in the project.
// REQUIRES: for an artifact, a lease that lasts until it is published.
BuiltAsset BuildAsset(const query::Context& context, const Build& build);

}  // namespace lakana::tasks
