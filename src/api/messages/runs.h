// The requests and replies of runs.
#pragma once

#include "api/messages/checks.h"
#include "api/messages/deploys.h"
#include "refresh/method.h"
#include "run/queue_report.h"

namespace lakana::api {

// A run rebuilds one piece of a backfill. If it succeeds, resuming it starts the next piece.
struct BackfillPiece {
  std::string from;
  std::string to;
  std::int64_t piece = 0;
  std::int64_t pieces = 0;
};

struct Run {
  std::string id;
  std::string project;
  std::int64_t version = 0;
  records::RunState state = {};
  std::string started_by;
  std::string run_as;
  OptionalText job;
  bool full_refresh = false;
  bool rebuild = false;
  bool atomic = false;
  bool stale = false;
  std::map<std::string, Json> variables;
  OptionalText resumes;
  OptionalText note;
  Time started_at;
  std::optional<Time> finished_at;
  std::optional<std::int64_t> elapsed_ms;
  Omitted<BackfillPiece> backfill;
};

struct Waiting {
  run::WaitReason for_ = {};
  std::string message;
};

struct FailedTry {
  int attempt = 0;
  Time started_at;
  Time finished_at;
};

struct Task {
  std::string asset;
  records::TaskState state = {};
  int attempt = 0;
  std::optional<std::int64_t> rows;
  std::optional<Error> error;
  std::vector<std::string> warnings;
  std::optional<Time> started_at;
  std::optional<Time> finished_at;
  std::optional<std::int64_t> elapsed_ms;
  std::vector<CheckOutcome> checks;
  std::optional<Waiting> waiting;
  OptionalText worker;
  std::optional<refresh::Method> refresh;
  OptionalText refresh_reason;
  Omitted<std::vector<FailedTry>> earlier_attempts;
};

// A request with `cursor` as its `after` gets only the tasks that have changed since.
struct RunDetails {
  Flat<Run> run;
  std::int64_t cursor = 0;
  std::vector<Task> tasks;
  std::optional<Waiting> waiting;
};

struct LogEntry {
  std::string asset;
  int attempt = 0;
  Time logged_at;
  std::string text;
};

struct RunLog {
  Flat<Run> run;
  std::int64_t cursor = 0;
  std::vector<LogEntry> entries;
};

// Enough to tell runs apart: how many tasks one has, and the names of a few, failed ones first.
struct TaskSummary {
  std::int64_t count = 0;
  std::vector<std::string> first;
};

struct ListedRun {
  Flat<Run> run;
  Omitted<TaskSummary> task_summary;
};

struct StartedRun {
  std::string id;
  DeployOutcome deploy;
  std::vector<Error> warnings;
};

struct StartRunRequest {
  std::string project;
  std::vector<std::string> select;
  std::vector<std::string> exclude;
  bool upstream = false;
  bool downstream = false;
  bool stale = false;
  std::optional<std::int64_t> jobs;
  bool full_refresh = false;
  bool rebuild = false;
  bool atomic = false;
  std::vector<std::string> var;
  bool confirmed = false;
  std::optional<std::string> resume;
  std::vector<std::string> origin;
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<std::string> step;
  std::vector<std::string> allow_shrink;  // The assets whose loss of rows is confirmed, or `*`.
  bool only_checks = false;
  bool fail_fast = false;
};

struct ListRunsRequest {
  std::optional<std::int64_t> limit;
  bool task_summary = false;
};

// In the requests below, `run` is the start of a run's id, or empty for the latest run.
struct GetRunRequest {
  OptionalText run;
  std::optional<std::int64_t> after;
  std::optional<std::int64_t> wait_ms;
};

struct RunLogRequest {
  OptionalText run;
  std::optional<std::string> task;
  std::optional<std::int64_t> after;
  std::optional<std::int64_t> wait_ms;
};

struct CancelRunRequest {
  OptionalText run;
};

inline constexpr Signature<StartRunRequest, std::variant<StartedRun, Confirmation>> kRunsStart{
    "runs.start"};
inline constexpr Signature<ListRunsRequest, std::vector<ListedRun>> kRunsList{"runs.list"};
inline constexpr Signature<GetRunRequest, RunDetails> kRunsGet{"runs.get"};
inline constexpr Signature<RunLogRequest, RunLog> kRunsLogs{"runs.logs"};
inline constexpr Signature<CancelRunRequest, Run> kRunsCancel{"runs.cancel"};

}  // namespace lakana::api
