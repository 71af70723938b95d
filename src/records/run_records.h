// Runs, their tasks and their logs, in the database.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "access/access.h"
#include "base/error.h"
#include "base/formats/period.h"
#include "catalog/environments.h"
#include "db/database.h"
#include "query/context_fwd.h"
#include "records/states.h"
#include "refresh/method.h"

namespace lakana::records {

// The channel on which the end of any run is announced.
inline constexpr std::string_view kRunEnded = "run_ended";

struct RunRecord {
  std::string id;
  std::string deploy_id;
  bool full_refresh = false;
  std::string resumes;  // The id of the run that this one resumes, if any.
  RunState state = RunState::kRunning;
  std::string note;  // Why it ended, if its tasks don't say.
  std::int64_t started_at = 0;
  std::optional<std::int64_t> finished_at;
  std::string project;
  std::int64_t version = 0;
  std::string started_by;
  std::string run_as_id;  // The run principal.
  std::string run_as;
  std::string commit;                  // The deploy's git commit, if it is known.
  std::string variables = "{}";        // A JSON object of every value that it ran with.
  std::vector<std::string> overrides;  // Each `name=value` that was applied to the manifest.
  bool atomic = false;
  bool fail_fast = false;  // Whether the first task that fails stops the others.
  bool only_stale = false;
  bool rebuild = false;     // Whether plain tables are computed in full.
  std::int64_t number = 0;  // Increases with each run in the environment.
  std::optional<Backfill> backfill;
  // The assets whose loss of rows is confirmed. `*` stands for all.
  std::vector<std::string> allow_shrink;
};

struct TaskRecord {
  std::string asset;
  TaskState state = TaskState::kPending;
  int attempt = 0;
  std::optional<std::int64_t> rows;
  std::optional<Error> error;
  std::vector<std::string> warnings;
  std::optional<refresh::Outcome> refresh;
  std::optional<std::int64_t> started_at;  // When the last attempt started.
  std::optional<std::int64_t> finished_at;
  std::int64_t sequence = 0;
  bool only_checks = false;
};

struct LogEntry {
  std::int64_t sequence = 0;
  std::string asset;
  int attempt = 0;
  std::int64_t logged_at = 0;
  std::string text;
};

// Throws kConflict if an active run has yet to finish one of these assets.
// `only_checked` get tasks too, but aren't written.
void InsertRun(db::Transaction& tx, const access::Caller& caller,
               const catalog::Environment& environment, const RunRecord& run,
               const std::vector<std::string>& assets,
               const std::vector<std::string>& only_checked = {});
// Cancels the tasks that haven't ended, revokes their tokens, and discards what is staged. Does
// nothing to a run that has ended. REQUIRES: for `kSucceeded`, this transaction has published
// everything that was staged.
void FinishRun(db::Transaction& tx, const std::string& run_id, RunState state,
               std::string_view note = {});
// Leaves the run to workers, until it ends. `jobs` is 0 for no limit.
void MarkQueued(db::Transaction& tx, const std::string& run_id, std::int64_t jobs,
                const std::string& impersonator);
void RequestCancel(db::Transaction& tx, const std::string& run_id);
bool CancelRequested(db::Transaction& tx, const std::string& run_id);

// Finds a run by a unique prefix of its id, or the latest run if `prefix` is empty. Throws
// kNotFound.
RunRecord GetRun(db::Transaction& tx, const catalog::Environment& environment,
                 const std::string& prefix);
// Newest first.
std::vector<RunRecord> ListRuns(db::Transaction& tx, const catalog::Environment& environment,
                                std::int64_t limit, std::int64_t before = INT64_MAX);
std::optional<RunRecord> FindActiveRun(db::Transaction& tx,
                                       const catalog::Environment& environment);
// Returns the ids of the active runs, in every environment, that aren't queued for workers.
std::vector<std::string> LocalRunIds(db::Transaction& tx);

// Claims a waiting task for `attempt`. Throws kCancelled if the task is no longer waiting.
void StartTask(db::Transaction& tx, const std::string& run_id, const std::string& asset,
               int attempt);
// Makes a running task wait again, as if its attempt had never started.
void UnstartTask(db::Transaction& tx, const std::string& run_id, const std::string& asset);
bool HoldsTask(db::Transaction& tx, const std::string& run_id, const std::string& asset,
               int attempt);
// Throws kCancelled unless `attempt` still holds the task.
void RequireTask(db::Transaction& tx, const std::string& run_id, const std::string& asset,
                 int attempt);
// Throws kCancelled unless `task.attempt` still holds the task, so that it ends at most once.
// Attempt 0 stands for a task that never started.
void EndTask(db::Transaction& tx, const std::string& run_id, const TaskRecord& task);
// Returns the tasks that changed after `sequence`, in the order of their last change.
std::vector<TaskRecord> ListTasks(db::Transaction& tx, const std::string& run_id,
                                  std::int64_t sequence = 0);

void AppendLog(db::Transaction& tx, const std::string& run_id, const std::string& asset,
               int attempt, std::string_view text);
// Returns the log entries after `sequence`. If `asset` isn't empty, returns only its entries.
std::vector<LogEntry> ReadLog(db::Transaction& tx, const std::string& run_id,
                              const std::string& asset, std::int64_t sequence);

}  // namespace lakana::records
