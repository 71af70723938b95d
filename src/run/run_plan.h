// A run that is about to start.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "project/manifest.h"
#include "run/run_records.h"

namespace lakana::run {

struct RunPlan {
  RunRecord run;
  project::Manifest manifest;  // Its deploy's, with `run.overrides` applied.
  std::vector<bool> selected;
  std::size_t jobs = 0;  // 0 for what suits the machine.
  // By FoldName: tables whose checks run even if no selected asset reads them.
  std::set<std::string> checked_anyway;
  // If set, it joins the transaction that records the run. If it throws, there is no run.
  db::Database::Work on_record;
};

RunPlan WithCheckTasks(RunPlan plan);

// Throws kConflict if an active run writes one of its assets. REQUIRES: it has its check tasks.
void RecordPlan(db::Transaction& tx, const query::Context& context, const RunPlan& plan);

}  // namespace lakana::run
