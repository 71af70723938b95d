// Turns a request for a run into a plan: which assets it builds, and with which values.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "project/compile.h"
#include "run/run_plan.h"
#include "run/selection.h"

namespace lakana::run {

struct RunRequest {
  std::string id = NewId();
  std::string project;
  Selection selection;
  // A prefix of the id of the run to resume, or "" for the latest run. That run's options then
  // replace the selection and the flags below.
  std::optional<std::string> resume;
  std::vector<std::string> overrides;  // Each is `name=value`, for one of the project's variables.
  std::size_t jobs = 0;                // 0 chooses a number that suits the machine.
  bool only_stale = false;
  bool full_refresh = false;
  bool rebuild = false;
  bool atomic = false;
  bool fail_fast = false;
  std::optional<Backfill> backfill;       // Its first piece, with no assets yet.
  std::vector<std::string> allow_shrink;  // As in records::RunRecord. A resumed run has its own.
  bool only_checks = false;  // Whether it checks the published tables, and builds nothing.
};

// Removes the type findings that don't concern the plan's selection and options.
using NarrowTypes = std::function<void(const RunPlan&, project::TypeReport&)>;

// Throws project::Refusal for the compilation's problems, unless they all lie outside the
// selection. Those become warnings, and are added to the compilation's along with the plan's own.
// The plan names no deploy yet. `run_as` comes from tasks::RunPrincipal.
RunPlan PlanRun(const query::Context& context, const RunRequest& request,
                const access::Caller& run_as, project::Compilation& compilation,
                const NarrowTypes& narrow_types = {});

// Returns the plan only if it builds nothing. REQUIRES: no asset of `manifest` has a problem.
std::optional<RunPlan> PlanEmptyRun(const query::Context& context, const RunRequest& request,
                                    const access::Caller& run_as, project::Manifest manifest);

// Returns the question to ask before a full refresh, or "" if the plan discards no rows.
std::string FullRefreshQuestion(const query::Context& context, const RunPlan& plan);

}  // namespace lakana::run
