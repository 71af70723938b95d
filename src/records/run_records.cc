#include "records/run_records.h"

#include <set>

#include <fmt/format.h>

#include "access/audit.h"
#include "access/tokens.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/reflection/json_codec.h"
#include "base/text.h"
#include "catalog/staging.h"

namespace lakana::records {
namespace {

std::vector<RunRecord> SelectRuns(db::Transaction& tx, std::string_view rest,
                                  const db::Row& parameters) {
  std::vector<RunRecord> runs;
  for (const db::Row& row : tx.Query(
           fmt::format(
               "SELECT r.id, deploy_id, full_refresh, resumes, state, note, started_at, "
               "finished_at, "
               "j.name, d.number, p.name, a.id, a.name, d.git_commit, variables, overrides, "
               "is_atomic, only_stale, r.number, rebuild, backfill, allow_shrink, fail_fast "
               "FROM runs r JOIN deploys d ON d.id = r.deploy_id "
               "JOIN principals a ON a.id = r.run_as_id "
               "JOIN projects j ON j.id = d.project_id JOIN principals p ON p.id = r.principal_id "
               "WHERE r.environment_id = ? {}",
               rest),
           parameters)) {
    runs.push_back({row[0].Text(), row[1].Text(), row[2].Integer() != 0, row[3].Text(),
                    EnumNamed<RunState>(row[4].Text()), row[5].Text(), row[6].Integer(),
                    row[7].MaybeInteger(), row[8].Text(), row[9].Integer(), row[10].Text(),
                    row[11].Text(), row[12].Text(), row[13].Text(), row[14].Text()});
    runs.back().overrides = ParseJson(row[15].Text(), "a run's variables");
    runs.back().atomic = row[16].Integer() != 0;
    runs.back().only_stale = row[17].Integer() != 0;
    runs.back().number = row[18].Integer();
    runs.back().rebuild = row[19].Integer() != 0;
    runs.back().fail_fast = row[22].Integer() != 0;
    if (!row[20].IsNull())
      runs.back().backfill = DecodeJson<Backfill>(ParseJson(row[20].Text(), "a run's period"));
    if (!row[21].IsNull())
      runs.back().allow_shrink = ParseJson(row[21].Text(), "a run's confirmations");
  }
  return runs;
}

int64_t LastTaskSequence(db::Transaction& tx, const std::string& run_id) {
  return tx.Query("SELECT max(sequence) FROM tasks WHERE run_id = ?", {run_id})[0][0].Integer();
}

void RefuseOverlap(db::Transaction& tx, const catalog::Environment& environment,
                   const std::vector<std::string>& assets) {
  std::set<std::string> keys;
  for (const std::string& asset : assets) keys.insert(FoldName(asset));
  for (const db::Row& row :
       tx.Query("SELECT t.name_key, t.name, r.id FROM runs r JOIN tasks t ON t.run_id = r.id "
                "WHERE r.state = 'running' AND r.environment_id = ? AND t.state IN ('pending', "
                "'running', 'retrying', 'staged') AND only_checks = 0",
                {environment.id})) {
    if (!keys.contains(row[0].Text())) continue;
    const std::string id = row[2].Text().substr(0, 8);
    throw Error(
        ErrorKind::kConflict, fmt::format("the active run {} also writes `{}`", id, row[1].Text()),
        fmt::format("wait for it, select other assets, or stop it with `lakana runs cancel {}`",
                    id));
  }
}

void CheckHeld(int64_t changed, const std::string& asset) {
  if (changed == 0)
    throw Error(ErrorKind::kCancelled, fmt::format("the run no longer holds `{}`", asset));
}

}  // namespace

void InsertRun(db::Transaction& tx, const access::Caller& caller,
               const catalog::Environment& environment, const RunRecord& run,
               const std::vector<std::string>& assets,
               const std::vector<std::string>& only_checked) {
  RefuseOverlap(tx, environment, assets);
  const int64_t last =
      tx.Query("SELECT max(number) FROM runs WHERE environment_id = ?", {environment.id})[0][0]
          .Integer();
  tx.Execute(
      "INSERT INTO runs (id, environment_id, number, deploy_id, principal_id, state, full_refresh, "
      "resumes, cancel_requested, started_at, note, variables, overrides, run_as_id, is_atomic, "
      "only_stale, rebuild, backfill, allow_shrink, fail_fast) "
      "VALUES (?, ?, ?, ?, ?, 'running', ?, ?, 0, ?, '', ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {run.id, environment.id, last + 1, run.deploy_id, caller.id, run.full_refresh ? 1 : 0,
       run.resumes, run.started_at != 0 ? run.started_at : NowMillis(), run.variables,
       DumpJson(run.overrides), run.run_as_id, run.atomic ? 1 : 0, run.only_stale ? 1 : 0,
       run.rebuild ? 1 : 0,
       run.backfill ? db::Value(DumpJson(EncodeJson(*run.backfill))) : db::Value(),
       DumpJson(run.allow_shrink), run.fail_fast ? 1 : 0});
  access::Audit(tx, caller, "run.start", environment.name, run.id.substr(0, 8),
                {{"id", run.id}, {"run_as", run.run_as}});
  int64_t sequence = 0;
  const auto insert = [&](const std::string& asset, bool only_checks) {
    tx.Execute(
        "INSERT INTO tasks (run_id, name_key, name, sequence, only_checks, state, attempt) "
        "VALUES (?, ?, ?, ?, ?, 'pending', 0)",
        {run.id, FoldName(asset), asset, ++sequence, only_checks ? 1 : 0});
  };
  for (const std::string& table : only_checked) insert(table, true);
  for (const std::string& asset : assets) insert(asset, false);
}

void FinishRun(db::Transaction& tx, const std::string& run_id, RunState state,
               std::string_view note) {
  const int64_t now = NowMillis();
  if (tx.Execute(
          "UPDATE runs SET state = ?, note = ?, finished_at = ? WHERE id = ? AND state = 'running'",
          {EnumName(state), note, now, run_id}) == 0) {
    return;
  }
  tx.Execute(state == RunState::kSucceeded
                 ? "UPDATE tasks SET state = 'succeeded', sequence = sequence + ? "
                   "WHERE run_id = ? AND state = 'staged'"
                 : "UPDATE tasks SET state = 'discarded', row_count = NULL, refresh = NULL, "
                   "refresh_reason = NULL, sequence = sequence + ? "
                   "WHERE run_id = ? AND state = 'staged'",
             {LastTaskSequence(tx, run_id), run_id});
  catalog::DiscardStaged(tx, {run_id});
  tx.Execute(
      "UPDATE tasks SET state = 'cancelled', sequence = sequence + ? "
      "WHERE run_id = ? AND state IN ('pending', 'running', 'retrying')",
      {LastTaskSequence(tx, run_id), run_id});
  access::RevokeTaskTokens(tx, run_id);
  tx.Execute("DELETE FROM queued_runs WHERE run_id = ?", {run_id});
  tx.Announce(kRunEnded);
}

void MarkQueued(db::Transaction& tx, const std::string& run_id, int64_t jobs,
                const std::string& impersonator) {
  tx.Execute("INSERT INTO queued_runs (run_id, queued_at, jobs, impersonator) VALUES (?, ?, ?, ?)",
             {run_id, tx.Now(), jobs, impersonator});
}

void RequestCancel(db::Transaction& tx, const std::string& run_id) {
  tx.Execute("UPDATE runs SET cancel_requested = 1 WHERE id = ?", {run_id});
}

bool CancelRequested(db::Transaction& tx, const std::string& run_id) {
  return tx.QueryOne("SELECT 1 FROM runs WHERE id = ? AND cancel_requested = 1", {run_id})
      .has_value();
}

RunRecord GetRun(db::Transaction& tx, const catalog::Environment& environment,
                 const std::string& prefix) {
  const std::string start = AsciiLower(prefix);
  constexpr size_t kIdDigits = 32;
  std::vector<RunRecord> runs;
  if (prefix.empty()) {
    runs = ListRuns(tx, environment, 1);
  } else if (prefix.size() == kIdDigits) {
    // Every poll passes a full id. A range query would read the whole history.
    runs = SelectRuns(tx, "AND r.id = ?", {environment.id, start});
  } else {  // Ids are hexadecimal, so appending `g` gives an upper bound for the prefix.
    runs =
        SelectRuns(tx, "AND r.id >= ? AND r.id < ? LIMIT 2", {environment.id, start, start + "g"});
  }
  if (runs.size() == 1) return runs.front();
  if (runs.size() > 1) {
    throw Error(ErrorKind::kUsage, fmt::format("several runs start with `{}`", prefix),
                "give more of the id");
  }
  if (prefix.empty())
    throw Error(ErrorKind::kNotFound, "there has been no run yet", "start one with `lakana run`");
  throw Error(ErrorKind::kNotFound, fmt::format("there is no run `{}`", prefix),
              "`lakana runs list` shows them");
}

std::vector<RunRecord> ListRuns(db::Transaction& tx, const catalog::Environment& environment,
                                int64_t limit, int64_t before) {
  return SelectRuns(tx, "AND r.number < ? ORDER BY r.number DESC LIMIT ?",
                    {environment.id, before, limit});
}

std::optional<RunRecord> FindActiveRun(db::Transaction& tx,
                                       const catalog::Environment& environment) {
  const auto runs = SelectRuns(tx, "AND state = 'running' LIMIT 1", {environment.id});
  return runs.empty() ? std::nullopt : std::optional(runs.front());
}

std::vector<std::string> LocalRunIds(db::Transaction& tx) {
  std::vector<std::string> ids;
  for (const db::Row& row : tx.Query("SELECT id FROM runs WHERE state = 'running' AND id NOT IN "
                                     "(SELECT run_id FROM queued_runs)"))
    ids.push_back(row[0].Text());
  return ids;
}

void StartTask(db::Transaction& tx, const std::string& run_id, const std::string& asset,
               int attempt) {
  CheckHeld(
      tx.Execute(
          "UPDATE tasks SET state = 'running', attempt = ?, started_at = ?, finished_at = NULL, "
          "sequence = ? WHERE run_id = ? AND name_key = ? AND attempt < ? "
          "AND state IN ('pending', 'retrying')",
          {attempt, NowMillis(), LastTaskSequence(tx, run_id) + 1, run_id, FoldName(asset),
           attempt}),
      asset);
}

void UnstartTask(db::Transaction& tx, const std::string& run_id, const std::string& asset) {
  tx.Execute(
      "UPDATE tasks SET state = 'pending', attempt = attempt - 1, started_at = NULL, sequence = ? "
      "WHERE run_id = ? AND name_key = ?",
      {LastTaskSequence(tx, run_id) + 1, run_id, FoldName(asset)});
}

bool HoldsTask(db::Transaction& tx, const std::string& run_id, const std::string& asset,
               int attempt) {
  return tx
      .QueryOne(
          "SELECT 1 FROM tasks WHERE run_id = ? AND name_key = ? "
          "AND attempt = ? AND state = 'running'",
          {run_id, FoldName(asset), attempt})
      .has_value();
}

void RequireTask(db::Transaction& tx, const std::string& run_id, const std::string& asset,
                 int attempt) {
  CheckHeld(HoldsTask(tx, run_id, asset, attempt) ? 1 : 0, asset);
}

void EndTask(db::Transaction& tx, const std::string& run_id, const TaskRecord& task) {
  const db::Value error = task.error ? db::Value(DumpJson(ToJson(*task.error))) : db::Value();
  CheckHeld(
      tx.Execute(
          "UPDATE tasks SET state = ?, finished_at = ?, row_count = ?, error = ?, warnings = ?, "
          "refresh = ?, refresh_reason = ?, sequence = ? WHERE run_id = ? AND name_key = ? AND "
          "attempt = ? AND state = ?",
          {EnumName(task.state), NowMillis(), task.rows, error, DumpJson(task.warnings),
           task.refresh ? db::Value(EnumName(task.refresh->method)) : db::Value(),
           task.refresh ? db::Value(task.refresh->reason) : db::Value(),
           LastTaskSequence(tx, run_id) + 1, run_id, FoldName(task.asset), task.attempt,
           EnumName(task.attempt == 0 ? TaskState::kPending : TaskState::kRunning)}),
      task.asset);
}

std::vector<TaskRecord> ListTasks(db::Transaction& tx, const std::string& run_id,
                                  int64_t sequence) {
  std::vector<TaskRecord> tasks;
  for (const db::Row& row :
       tx.Query("SELECT name, state, attempt, row_count, error, warnings, started_at, finished_at, "
                "sequence, only_checks, refresh, refresh_reason "
                "FROM tasks WHERE run_id = ? AND sequence > ? ORDER BY sequence",
                {run_id, sequence})) {
    TaskRecord& task = tasks.emplace_back();
    task.asset = row[0].Text();
    task.state = EnumNamed<TaskState>(row[1].Text());
    task.attempt = static_cast<int>(row[2].Integer());
    task.rows = row[3].MaybeInteger();
    task.started_at = row[6].MaybeInteger();
    task.finished_at = row[7].MaybeInteger();
    task.sequence = row[8].Integer();
    task.only_checks = row[9].Integer() != 0;
    if (!row[10].IsNull())
      task.refresh = {EnumNamed<refresh::Method>(row[10].Text()), row[11].Text()};
    if (!row[4].IsNull()) task.error = ErrorFromJson(ParseJson(row[4].Text(), "a task's error"));
    if (!row[5].IsNull()) task.warnings = ParseJson(row[5].Text(), "a task's warnings");
  }
  return tasks;
}

void AppendLog(db::Transaction& tx, const std::string& run_id, const std::string& asset,
               int attempt, std::string_view text) {
  const int64_t last =
      tx.Query("SELECT max(sequence) FROM task_logs WHERE run_id = ?", {run_id})[0][0].Integer();
  tx.Execute(
      "INSERT INTO task_logs (run_id, sequence, name_key, attempt, logged_at, body) VALUES (?, ?, "
      "?, ?, ?, ?)",
      {run_id, last + 1, FoldName(asset), attempt, NowMillis(), text});
}

std::vector<LogEntry> ReadLog(db::Transaction& tx, const std::string& run_id,
                              const std::string& asset, int64_t sequence) {
  std::vector<LogEntry> entries;
  for (const db::Row& row : tx.Query(
           "SELECT l.sequence, t.name, l.attempt, logged_at, body FROM task_logs l "
           "JOIN tasks t ON t.run_id = l.run_id AND t.name_key = l.name_key "
           "WHERE l.run_id = ? AND l.sequence > ? AND ? IN ('', l.name_key) ORDER BY l.sequence",
           {run_id, sequence, FoldName(asset)})) {
    entries.push_back({row[0].Integer(), row[1].Text(), static_cast<int>(row[2].Integer()),
                       row[3].Integer(), row[4].Text()});
  }
  return entries;
}

}  // namespace lakana::records
