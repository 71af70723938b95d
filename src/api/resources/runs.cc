#include <map>

#include <fmt/format.h>

#include "access/audit.h"
#include "api/messages/runs.h"
#include "api/pages.h"
#include "api/resources/checks.h"
#include "api/resources/resources.h"
#include "api/resources/run_output.h"
#include "base/clock.h"
#include "base/error_code.h"
#include "base/text.h"
#include "deploy/project_identity.h"
#include "instance/instance.h"
#include "instance/run_start.h"
#include "jobs/job_runs.h"
#include "records/run_records.h"
#include "run/queue.h"
#include "tasks/machine.h"

namespace lakana::api {
namespace {

std::optional<Backfill> BackfillOf(const StartRunRequest& given) {
  if (!given.from && !given.to && !given.step) return std::nullopt;
  if (!given.from || !given.to) {
    throw Error(ErrorKind::kUsage, "a period needs both `--from` and `--to`",
                "write it as in `--from 2026-03-01 --to 2026-04-01`");
  }
  if (given.resume) {
    throw Error(ErrorKind::kUsage, "a resumed run keeps the earlier one's period",
                "start a new run to change it");
  }
  return Backfill{*given.from, *given.to, given.step.value_or("")};
}

std::optional<BackfillPiece> DescribePiece(const std::optional<Backfill>& backfill) {
  if (!backfill) return std::nullopt;
  const Period piece = backfill->Piece();
  return BackfillPiece{piece.from.Text(), piece.to.Text(), backfill->piece, backfill->Pieces()};
}

// Deploys the uploaded project first, if there is one. A run that would discard an incremental's
// rows must be confirmed.
std::variant<StartedRun, Confirmation> StartRun(const Call& call, const StartRunRequest& given) {
  deploy::RequireKnownOrigin(call, given.project, given.origin);
  run::RunRequest request;
  request.project = given.project;
  request.selection = {given.select, given.exclude, given.upstream, given.downstream};
  request.resume = given.resume;
  request.overrides = given.var;
  if (given.jobs) request.jobs = tasks::CheckJobs(*given.jobs);
  request.only_stale = given.stale;
  request.full_refresh = given.full_refresh;
  request.rebuild = given.rebuild;
  request.atomic = given.atomic;
  request.fail_fast = given.fail_fast;
  request.backfill = BackfillOf(given);
  request.allow_shrink = given.allow_shrink;
  request.only_checks = given.only_checks;
  const instance::RunStart start =
      instance::StartRun(call.instance, call, request,
                         {.working_tree = call.request.upload,
                          .compile = [&] { return CompileUpload(call, true); },
                          .may_discard_rows = given.confirmed});
  if (start.question) return Confirmation{*start.question};
  return StartedRun{request.id, DescribeOutcome(call, request.project, start.deploy),
                    start.warnings};
}

Run DescribeRun(db::Transaction& tx, const records::RunRecord& run) {
  const auto origin = jobs::FindRunOrigin(tx, run.id);
  return {.id = run.id,
          .project = run.project,
          .version = run.version,
          .state = run.state,
          .started_by = run.started_by,
          .run_as = run.run_as,
          .job = origin ? origin->job : "",
          .full_refresh = run.full_refresh,
          .rebuild = run.rebuild,
          .atomic = run.atomic,
          .stale = run.only_stale,
          .variables = DecodeJson<std::map<std::string, Json>>(
              ParseJson(run.variables, "a run's variables")),
          .resumes = run.resumes,
          .note = run.note,
          .started_at = run.started_at,
          .finished_at = run.finished_at,
          .elapsed_ms = ElapsedMillis(run.started_at, run.finished_at),
          .backfill = DescribePiece(run.backfill)};
}

// Says which worker has each task, or what the task waits for.
void AddPlacesInQueue(db::Transaction& tx, RunDetails& details) {
  const std::string& run_id = details.run.id;
  const auto waits = [](const Task& task) {
    return task.state == records::TaskState::kPending ||
           task.state == records::TaskState::kRetrying;
  };
  std::map<std::string, run::Waiting> reasons;
  if (std::ranges::any_of(details.tasks, waits)) reasons = run::WhyTasksWait(tx, run_id);
  std::map<std::string, std::string> holders;
  for (const run::Claim& claim : run::ListClaims(tx)) {
    if (claim.run_id == run_id) holders[claim.asset] = claim.worker_id;
  }
  for (Task& task : details.tasks) {
    if (const auto reason = reasons.find(task.asset); reason != reasons.end())
      task.waiting = {reason->second.kind, reason->second.message};
    task.worker = holders[task.asset];
  }
  if (const auto stalled = run::WhyRunWaits(tx, run_id))
    details.waiting = {stalled->kind, stalled->message};
}

// A task's record has the times of its last attempt only. But each attempt logs its start and end.
void AddEarlierAttempts(db::Transaction& tx, RunDetails& details) {
  if (std::ranges::none_of(details.tasks, [](const Task& task) { return task.attempt > 1; }))
    return;
  std::map<std::string, std::vector<FailedTry>> tries;
  for (const db::Row& row :
       tx.Query("SELECT t.name, l.attempt, min(logged_at), max(logged_at) FROM task_logs l JOIN "
                "tasks t ON t.run_id = l.run_id AND t.name_key = l.name_key WHERE l.run_id = ? AND "
                "l.attempt > 0 AND l.attempt < t.attempt GROUP BY 1, 2 ORDER BY 2",
                {details.run.id})) {
    tries[row[0].Text()].push_back(
        {static_cast<int>(row[1].Integer()), row[2].Integer(), row[3].Integer()});
  }
  for (Task& task : details.tasks) {
    if (task.attempt > 1) task.earlier_attempts = std::move(tries[task.asset]);
  }
}

void WithholdOutput(records::TaskRecord& task) {
  task.rows.reset();
  task.refresh.reset();
  task.warnings.clear();
  if (!task.error || task.error->kind == ErrorKind::kForbidden) return;
  task.error =
      Error(task.error->kind, "the reason is withheld, since it may show the run's data",
            "ask someone who may read every table in the environment, with no row filter or mask")
          .With(task.error->code);
}

// Returns the run's full id. If the run is active, first waits up to `wait_ms` for it to end.
std::string AwaitRun(const Call& call, const std::string& prefix, std::optional<int64_t> wait_ms) {
  constexpr int64_t kLongestWait = 1000;
  call.instance.ReapDeadRuns();
  const records::RunRecord run = call.database.Read(
      [&](db::Transaction& tx) { return records::GetRun(tx, call.environment, prefix); });
  if (wait_ms && run.state == records::RunState::kRunning)
    call.instance.WaitForRun(run.id, Millis(std::min(*wait_ms, kLongestWait)));
  return run.id;
}

RunDetails GetRun(const Call& call, const GetRunRequest& request) {
  const std::string id = AwaitRun(call, request.run, request.wait_ms);
  return call.database.Read([&](db::Transaction& tx) {
    const records::RunRecord run = records::GetRun(tx, call.environment, id);
    RunDetails details{DescribeRun(tx, run), request.after.value_or(0)};
    const bool sees_output = SeesOutput(tx, call, run);
    std::map<std::string, std::vector<CheckOutcome>> checks;
    for (const records::CheckRecord& check : records::ListChecks(tx, id, details.cursor))
      checks[check.table].push_back(DescribeCheck(tx, call, check, sees_output));
    for (records::TaskRecord& task : records::ListTasks(tx, id, details.cursor)) {
      if (!sees_output) WithholdOutput(task);
      details.tasks.push_back({task.asset, task.state, task.attempt, task.rows, task.error,
                               task.warnings, task.started_at, task.finished_at,
                               ElapsedMillis(task.started_at, task.finished_at),
                               std::move(checks[task.asset])});
      if (task.refresh) {
        details.tasks.back().refresh = task.refresh->method;
        details.tasks.back().refresh_reason = task.refresh->reason;
      }
      details.cursor = task.sequence;
    }
    AddPlacesInQueue(tx, details);
    AddEarlierAttempts(tx, details);
    return details;
  });
}

void CheckHasTask(db::Transaction& tx, const std::string& run_id, const std::string& asset) {
  std::vector<std::string> names;
  for (const records::TaskRecord& task : records::ListTasks(tx, run_id))
    names.push_back(task.asset);
  if (std::ranges::count(names, FoldName(asset), FoldName) > 0) return;
  throw Error(ErrorKind::kNotFound,
              fmt::format("run {} has no task `{}`", run_id.substr(0, 8), asset),
              Suggest(asset, names));
}

RunLog Logs(const Call& call, const RunLogRequest& request) {
  const std::string id = AwaitRun(call, request.run, request.wait_ms);
  return call.database.Read([&](db::Transaction& tx) {
    const records::RunRecord run = records::GetRun(tx, call.environment, id);
    if (!SeesOutput(tx, call, run)) {
      access::Denial denial(call.caller, access::Right::kReadTable,
                            call.Guard(tx).EnvironmentTarget());
      denial.hint =
          "a log can show any value that its run read, so you need READ_TABLE on every table, with "
          "no row filter or mask";
      throw std::move(denial);
    }
    RunLog log{DescribeRun(tx, run), request.after.value_or(0)};
    if (request.task && log.cursor == 0) CheckHasTask(tx, id, *request.task);
    for (const records::LogEntry& entry :
         records::ReadLog(tx, id, request.task.value_or(""), log.cursor)) {
      log.entries.push_back({entry.asset, entry.attempt, entry.logged_at, entry.text});
      log.cursor = entry.sequence;
    }
    return log;
  });
}

TaskSummary SummarizeTasks(db::Transaction& tx, const std::string& run_id) {
  TaskSummary summary;
  for (const db::Row& row : tx.Query("SELECT name, count(*) OVER () FROM tasks WHERE run_id = ? "
                                     "ORDER BY state <> 'failed', name_key LIMIT 2",
                                     {run_id})) {
    summary.first.push_back(row[0].Text());
    summary.count = row[1].Integer();
  }
  return summary;
}

ResponseOf<std::vector<ListedRun>> ListRuns(const Call& call, const ListRunsRequest& request) {
  constexpr int64_t kDefaultLimit = 20;
  NumberedPage page(call, request.limit.value_or(kDefaultLimit));
  call.instance.ReapDeadRuns();
  std::vector<ListedRun> runs;
  call.database.Read([&](db::Transaction& tx) {
    for (const auto& run : records::ListRuns(tx, call.environment, page.count(), page.before())) {
      if (!page.Takes(run.number)) break;
      runs.push_back({DescribeRun(tx, run)});
      if (request.task_summary) runs.back().task_summary = SummarizeTasks(tx, run.id);
    }
  });
  return page.Finish(std::move(runs));
}

Run CancelRun(const Call& call, const CancelRunRequest& request) {
  call.instance.ReapDeadRuns();
  return call.database.Write([&](db::Transaction& tx) {
    const records::RunRecord run = records::GetRun(tx, call.environment, request.run);
    if (run.state != records::RunState::kRunning) {
      throw Error(
          ErrorKind::kConflict,
          fmt::format("run {} has already ended: {}", run.id.substr(0, 8), EnumName(run.state)),
          "`lakana runs list` shows which are active");
    }
    records::RequestCancel(tx, run.id);
    if (run::IsQueued(tx, run.id)) run::CancelQueuedRun(tx, run.id);
    access::Audit(tx, call.caller, "run.cancel", call.environment.name, run.id.substr(0, 8),
                  {{"id", run.id}});
    return DescribeRun(tx, run);
  });
}

}  // namespace

std::vector<Operation> RunOperations() {
  const Needs see = OnEnvironment(access::Right::kReadEnvironment).AlsoForTasks();
  const Needs run = OnEnvironment(access::Right::kRun);
  return {
      {kRunsStart, "POST /environments/{environment}/runs", run, StartRun, kUploadsProject},
      {kRunsList, "GET /environments/{environment}/runs", see, ListRuns},
      {kRunsGet, "GET /environments/{environment}/runs/{run}", see, GetRun},
      {kRunsLogs, "GET /environments/{environment}/runs/{run}/logs", see, Logs},
      {kRunsCancel, "POST /environments/{environment}/runs/{run}/cancel", run, CancelRun},
  };
}

}  // namespace lakana::api
