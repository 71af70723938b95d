#include <unistd.h>

#include <fmt/format.h>

#include "base/error_code.h"
#include "base/formats/shell_word.h"
#include "base/text.h"
#include "cli/checkout.h"
#include "cli/command.h"
#include "cli/commands/maintenance_commands.h"
#include "cli/job_follower.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/views/deploy_view.h"
#include "cli/views/run_view.h"
#include "project/compile.h"

namespace lakana::cli {
namespace {

constexpr int kPollMillis = 100;

bool IsActive(const api::Run& run) { return run.state == records::RunState::kRunning; }

// Gets the run that the command names if `id` is empty. The cursor isn't part of the output.
Reply<api::RunDetails> GetRun(Session& session, const std::string& id = "") {
  auto details = session.Call(api::kRunsGet, {id});
  details.raw.body.erase("cursor");
  return details;
}

std::string ShowCommand(const std::string& id) { return "lakana runs show " + id.substr(0, 8); }

// An embedded run receives Ctrl-C directly, so only a server needs the call.
void CancelOnServer(Session& session, const std::string& id) {
  try {
    if (session.Remote() != nullptr) session.Call(api::kRunsCancel, {id});
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kConflict) throw;  // A conflict means that the run has just ended.
  }
}

// A run that this command started ends on Ctrl-C, and is followed to that end.
void Follow(Session& session, const std::string& id, bool ours) {
  RunProgress progress;
  api::RunDetails changes;
  if (ours) session.OutlastInterrupt();
  bool has_cancelled = false;
  do {
    if (!ours) session.interrupt().Check();
    if (session.interrupt().Cancelled() && !std::exchange(has_cancelled, true))
      CancelOnServer(session, id);
    changes = session.Poll(api::kRunsGet, {id, changes.cursor, kPollMillis}, ShowCommand(id));
    if (ours && !session.WantsJson()) progress.Update(changes);
  } while (IsActive(changes.run));
}

Reply<api::StartedRun> StartRun(Session& session, api::StartRunRequest request) {
  if (session.Has("yes")) request.allow_shrink = {"*"};
  if (session.Has("no_deploy") || session.Has("project")) {
    request.project = session.ProjectName();
    request.origin = ProjectOrigin(session);
    return session.CallConfirmed(api::kRunsStart, request);
  }
  const project::Checkout checkout = CheckoutToRun(session);
  request.project = project::ProjectName(checkout.path());
  return session.CallConfirmed(api::kRunsStart, request, checkout.path());
}

// Resumes a run of this command, with the version that is deployed by now.
std::string Continue(Session& session, const api::Run& run, std::vector<std::string> confirmed) {
  // The resumed run has these already.
  for (const char* key : {"from", "to", "step", "var"}) session.Forget(key);
  api::StartRunRequest request{.project = run.project, .resume = run.id};
  request.origin = ProjectOrigin(session);
  request.allow_shrink = session.Has("yes") ? std::vector<std::string>{"*"} : std::move(confirmed);
  try {
    session.interrupt().Check();
    return session.CallConfirmed(api::kRunsStart, request).id;
  } catch (Error& error) {
    error.hint = fmt::format("{}{}`lakana runs resume {}{}` goes on from here", error.hint,
                             error.hint.empty() ? "" : "; ", run.id.substr(0, 8),
                             session.Has("env") ? " --env " + ShellWord(session.Text("env")) : "");
    throw;
  }
}

// If the run failed only for want of confirmations, asks for them on a terminal. Adds the assets
// to `confirmed`, and returns whether the user agreed to all.
bool AskAboutLosses(Session& session, const api::RunDetails& details,
                    std::vector<std::string>& confirmed) {
  if (details.run.state != records::RunState::kFailed || !IsTerminal(STDIN_FILENO)) return false;
  std::vector<std::string> questions;
  for (const api::Task& task : details.tasks) {
    if (task.state != records::TaskState::kFailed) continue;
    if (!task.error || task.error->code != ErrorCode::kUnconfirmedLoss) return false;
    questions.push_back(fmt::format("{}: {}. Go ahead?", task.asset, task.error->message));
    confirmed.push_back(task.asset);
  }
  return !questions.empty() && std::ranges::all_of(questions, [&](const std::string& question) {
    return session.Ask(question);
  });
}

// Follows a run, and the runs that continue it: a backfill's next pieces, and those that the user
// confirms. Returns the last run. Its JSON lists the others.
Reply<api::RunDetails> FollowToTheEnd(Session& session, std::string id) {
  Json earlier = Json::array();
  std::vector<std::string> confirmed;
  while (true) {
    Follow(session, id, true);
    auto details = GetRun(session, id);
    const api::Run& run = details.run;
    if (run.state == records::RunState::kSucceeded && run.backfill &&
        run.backfill->piece < run.backfill->pieces) {
      confirmed.clear();
    } else if (!AskAboutLosses(session, details, confirmed)) {
      if (!earlier.empty()) details.raw.body["earlier_runs"] = std::move(earlier);
      return details;
    }
    if (session.WantsJson()) {
      earlier.push_back(details.raw.body);
    } else {
      ShowContinuedRun(details);
    }
    id = Continue(session, run, confirmed);
  }
}

int StartAndFollow(Session& session, const api::StartRunRequest& request) {
  const auto started = StartRun(session, request);
  if (!session.WantsJson()) {
    SayWarnings(started.warnings);
    if (const api::DeployOutcome& deploy = started.deploy; deploy.created)
      Say(fmt::format("Deployed version {}: {}", CountCell(deploy.version),
                      CountChanges(deploy.facts.changes)));
  }
  auto details = FollowToTheEnd(session, started.id);
  details.raw.body["warnings"] = started.raw.body.at("warnings");
  const api::Run& run = details.run;
  bool succeeded = run.state == records::RunState::kSucceeded;
  // If this run resumed a job's run, the job's export and notification follow.
  std::optional<Reply<api::JobRun>> job_run;
  if (!run.job.empty()) {
    job_run = FollowJob(session, session.Call(api::kJobRunsGet, {run.id}), run.job);
    details.raw.body["job_run"] = job_run->raw.body;
    succeeded = job_run->state == jobs::JobRunState::kSucceeded;
  }
  try {
    session.Finish(details, [&] {
      ShowRun(details);
      if (job_run) SayJobOutcome(*job_run);
    });
  } catch (const Error& error) {
    // A closed pipe would otherwise turn a failed run's exit code into 0.
    if (succeeded || !IsClosedOutput(error)) throw;
  }
  MaintainAfterRun(session);
  if (succeeded) return 0;
  const ErrorKind kind =
      session.interrupt().Cancelled() ? ErrorKind::kCancelled : ErrorKind::kFailed;
  if (!session.WantsJson()) return TraitsOf(kind).exit_code;
  if (run.state == records::RunState::kSucceeded)
    throw Error(kind, fmt::format("the job `{}` didn't export", run.job));
  throw Error(
      kind, fmt::format("run {} {}: {}", run.id, EnumName(run.state), CountStates(details.tasks)));
}

int RunSelection(Session& session, const api::StartRunRequest& request) {
  if (!session.Has("project")) session.ReadSourcesFromProject();
  GatherSelection(session);
  return StartAndFollow(session, request);
}

int Run(Session& session) { return RunSelection(session, {}); }

int ResumeRun(Session& session) {
  if (!session.Has("project")) session.ReadSourcesFromProject();
  api::StartRunRequest request{.resume = session.Text("run")};
  if (!session.Has("yes")) return StartAndFollow(session, request);
  // If the run stopped to ask, `--yes` answers that. It doesn't cover losses that nobody has seen.
  const auto earlier = GetRun(session);
  for (const api::Task& task : earlier.tasks) {
    if (task.error && task.error->code == ErrorCode::kUnconfirmedLoss)
      request.allow_shrink.push_back(task.asset);
  }
  if (!request.allow_shrink.empty()) {
    request.resume = earlier.run.id;
    request.confirmed = true;
    session.Forget("yes");
  }
  return StartAndFollow(session, request);
}

int ListRuns(Session& session) {
  const auto runs = session.Call(api::kRunsList);
  return session.Finish(runs, [&] {
    TextTable table({"run", "state", "project", "version", "started (UTC)", "time"}, {3, 5});
    for (const auto& [run, summary] : runs) {
      table.Add({run.id.substr(0, 8), EnumName(run.state), run.project, CountCell(run.version),
                 TimeCell(run.started_at), ElapsedCell(run.elapsed_ms)});
    }
    Print(table.Render());
  });
}

int ShowOneRun(Session& session) {
  const auto details = GetRun(session);
  return session.Finish(details, [&] {
    ShowRun(details);
    for (const auto& [name, value] : details.run.variables)
      Say(fmt::format("${} = {}", name, DumpJson(value)));
  });
}

void PrintEntry(const api::LogEntry& entry, bool with_asset) {
  const std::string prefix = with_asset ? entry.asset + " | " : "";
  Print(prefix + ReplaceAll(entry.text.substr(0, entry.text.size() - 1), "\n", "\n" + prefix) +
        "\n");
}

int Logs(Session& session) {
  auto page = session.Call(api::kRunsLogs);
  Json entries = Json::array();
  while (true) {
    if (session.WantsJson()) {
      for (const Json& entry : page.raw.body["entries"]) entries.push_back(entry);
    } else {
      for (const api::LogEntry& entry : page.entries) PrintEntry(entry, !session.Has("task"));
    }
    if (!session.Has("follow") || !IsActive(page.run)) return session.Finish(entries, [] {});
    session.interrupt().Check();
    page = session.Poll(api::kRunsLogs,
                        {.run = page.run.id, .after = page.cursor, .wait_ms = kPollMillis},
                        ShowCommand(page.run.id));
  }
}

int CancelRun(Session& session) {
  const std::string id = session.Call(api::kRunsCancel).id;
  Follow(session, id, false);
  const auto details = GetRun(session, id);
  return session.Finish(details, [&] {
    Say(fmt::format("Run {} {}: {}", id.substr(0, 8), EnumName(details.run.state),
                    CountStates(details.tasks)));
  });
}

}  // namespace

Command RunChecksCommand() {
  return {"check run", "Check the published tables, and build nothing",
          "lakana check run 'silver.*'",
          SelectionOptions(
              {Flag("--no-deploy", "Run the deployed checks, whatever the working tree holds"),
               WorkingTreeOption(), ProjectOption()}),
          [](Session& session) { return RunSelection(session, {.only_checks = true}); }};
}

std::vector<Command> RunCommands() {
  using enum Option::Type;
  const Option which = Optional("RUN", "The run's id, or a unique prefix (default: the latest)");
  const Option jobs = Value(
      "--jobs", "N", "Assets to build at once (default: one per core, or two SQL assets per core)",
      kInteger);
  const Option no_deploy =
      Flag("--no-deploy", "Run the deployed version, whatever the working tree holds");
  const Option fail_fast = Flag("--fail-fast", "Cancel the other tasks as soon as one fails");
  const Option project =
      Value("--project", "NAME", "Run this project as it is deployed, from any folder");
  return {
      {"run", "Deploy the project if it changed, and build its assets",
       "lakana run +gold.station_ranking",
       SelectionOptions(
           {Flag("--stale", "Only assets that are out of date; `lakana plan` lists them"), jobs,
            fail_fast, Flag("--atomic", "Publish every asset in one transaction, or none"),
            Value("--var", "NAME=VALUE", "A variable's value for this run; repeatable", kTexts),
            Flag("--rebuild", "Compute plain tables in full, and leave incrementals as they are"),
            Flag("--full-refresh", "Rebuild from nothing, incrementals too"),
            Value("--from", "KEY", "Rebuild the incrementals' rows from this date, time or number"),
            Value("--to", "KEY", "With `--from`: the end of the period, which it excludes"),
            Value("--step", "LENGTH",
                  "With `--from`: rebuild it in pieces of this length, such as `7d`"),
            no_deploy, WorkingTreeOption(), project, Yes()}),
       Run},
      {"runs", "See, cancel and resume runs", "lakana runs show"},
      {"runs list",
       "List runs, newest first",
       "lakana runs list --limit 5",
       {Value("--limit", "N", "How many (default: 20)", kInteger)},
       ListRuns},
      {"runs show",
       "Show a run's tasks and failures",
       "lakana runs show 3fa1",
       {which},
       ShowOneRun},
      {"runs logs",
       "Print a run's log",
       "lakana runs logs --task gold.station_ranking --follow",
       {which, Value("--task", "NAME", "Only this asset's"),
        Flag("--follow", "Keep printing until the run ends")},
       Logs},
      {"runs cancel", "Stop an active run", "lakana runs cancel 3fa1", {which}, CancelRun},
      {"runs resume",
       "Run the tasks that didn't succeed in an earlier run, and the rest of its backfill",
       "lakana runs resume",
       {which, jobs, fail_fast, no_deploy, WorkingTreeOption(), project, Yes()},
       ResumeRun},
  };
}

}  // namespace lakana::cli
