#include "run/queue.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "base/text.h"
#include "run/settlement.h"
#include "run/task_graph.h"

namespace lakana::run {
namespace {

constexpr size_t kRowsAtOnce = 32;  // Each batch size up to this needs its own prepared statement.
constexpr int kMostEndings = 5;
constexpr int64_t kEndingDelaySeconds = 5;

constexpr std::string_view kClaimColumns =
    "run_id, place, attempt, worker_id, name, is_sql, cpus, memory, retries, retry_delay";
constexpr std::string_view kIsHeld = "run_id = ? AND place = ? AND attempt = ? AND worker_id = ?";

Claim ToClaim(const db::Row& row) {
  Claim claim;
  claim.run_id = row[0].Text();
  claim.place = row[1].Integer();
  claim.attempt = static_cast<int>(row[2].Integer());
  claim.worker_id = row[3].Text();
  claim.asset = row[4].Text();
  claim.is_sql = row[5].Integer() != 0;
  claim.cpus = row[6].Integer();
  claim.memory = row[7].Integer();
  claim.policy = {.retries = row[8].MaybeInteger(), .retry_delay = row[9].MaybeInteger()};
  return claim;
}

db::Row KeyOf(const Claim& claim) {
  return {claim.run_id, claim.place, claim.attempt, claim.worker_id};
}

bool IsHeld(db::Transaction& tx, const Claim& claim) {
  return tx.QueryOne(fmt::format("SELECT 1 FROM queue WHERE {}", kIsHeld), KeyOf(claim))
      .has_value();
}

std::string Repeated(const std::string& text, size_t count) {
  return Join(std::vector<std::string>(count, text), ", ");
}

void InsertRows(db::Transaction& tx, const std::vector<db::Row>& rows) {
  for (size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
    const size_t count = std::min(kRowsAtOnce, rows.size() - first);
    db::Row values;
    for (size_t i = first; i < first + count; ++i)
      values.insert(values.end(), rows[i].begin(), rows[i].end());
    tx.Execute(
        "INSERT INTO queue (run_id, place, name, children, waits, is_sql, cpus, memory, retries, "
        "retry_delay) VALUES " +
            Repeated("(?, ?, ?, ?, ?, ?, ?, ?, nullif(?, -1), nullif(?, -1))", count),
        values);
  }
}

std::vector<db::Row> RowsOf(const RunPlan& plan) {
  const std::vector<PlacedTask> tasks =
      PlaceTasks(project::ParentsOf(plan.manifest), plan.selected);
  std::vector<db::Row> rows = {
      {plan.run.id, kEndPlace, "", "", tasks[kEndPlace].waits, 0, 0, 0, -1, -1}};
  for (int64_t place = kEndPlace + 1; place < std::ssize(tasks); ++place) {
    const project::Asset& asset = plan.manifest.assets[tasks[place].asset];
    const tasks::Resources asked = ResourcesAskedBy(asset);
    rows.push_back({plan.run.id, place, asset.name, WritePlaces(tasks[place].children),
                    tasks[place].waits, asset.Is<project::SqlAsset>() ? 1 : 0, asked.cpus,
                    asked.memory, asset.policy.retries.value_or(-1),
                    asset.policy.retry_delay.value_or(-1)});
  }
  return rows;
}

// Decrements the wait count of each of `places`. Returns whether any of them became ready.
bool CountDown(db::Transaction& tx, const std::string& run_id, const std::vector<int64_t>& places) {
  bool any_ready = false;
  for (size_t first = 0; first < places.size(); first += kRowsAtOnce) {
    const size_t count = std::min(kRowsAtOnce, places.size() - first);
    db::Row values = {run_id};
    for (size_t i = first; i < first + count; ++i) values.emplace_back(places[i]);
    for (const db::Row& row : tx.Query(fmt::format("UPDATE queue SET waits = waits - 1 WHERE "
                                                   "run_id = ? AND place IN ({}) RETURNING waits",
                                                   Repeated("?", count)),
                                       values)) {
      any_ready = any_ready || row[0].Integer() == 0;
    }
  }
  return any_ready;
}

// Removes a failed task from the queue, along with all tasks downstream of it.
void Abandon(db::Transaction& tx, const Claim& claim) {
  std::vector<std::string> below;
  const auto remove = [&](int64_t place) -> std::optional<std::vector<int64_t>> {
    const auto row =
        tx.QueryOne("DELETE FROM queue WHERE run_id = ? AND place = ? RETURNING name, children",
                    {claim.run_id, place});
    if (!row) return std::nullopt;
    if (place != claim.place) below.push_back((*row)[0].Text());
    return ReadPlaces((*row)[1].Text());
  };
  const int64_t awaited_by_end = AbandonTasks(claim.place, remove);
  RecordNotRun(tx, claim.run_id, below, claim.asset);
  tx.Execute("UPDATE queue SET waits = waits - ? WHERE run_id = ? AND place = ?",
             {awaited_by_end, claim.run_id, kEndPlace});
  tx.Announce(kTaskReady);
}

void PutBack(db::Transaction& tx, const Claim& claim, int attempts, Millis delay) {
  tx.Execute(
      "UPDATE queue SET worker_id = '', attempt = ?, retry_at = ? WHERE run_id = ? AND place = ?",
      {attempts, delay.count() > 0 ? tx.Now() + delay.count() : 0, claim.run_id, claim.place});
  tx.Announce(kTaskReady);
}

// Returns the next task of the run that is using the fewest CPUs. A run's end goes first.
std::optional<Claim> NextClaim(db::Transaction& tx, int64_t now) {
  std::vector<db::Row> runs = tx.Query(
      "SELECT run_id, (SELECT place FROM queue q WHERE q.run_id = r.run_id AND waits = 0 AND "
      "worker_id = '' AND retry_at <= ? ORDER BY place LIMIT 1), jobs, (SELECT coalesce(sum(cpus), "
      "0) FROM queue q WHERE q.run_id = r.run_id AND worker_id <> ''), queued_at FROM queued_runs "
      "r",
      {now});
  std::erase_if(runs, [](const db::Row& run) { return run[1].IsNull(); });
  std::ranges::sort(runs, {}, [](const db::Row& run) {
    return std::tuple(run[1].Integer() != kEndPlace, run[3].Integer(), run[4].Integer());
  });
  for (const db::Row& run : runs) {
    Claim claim = ToClaim(
        tx.Query(fmt::format("SELECT {} FROM queue WHERE run_id = ? AND place = ?", kClaimColumns),
                 {run[0], run[1]})
            .at(0));
    const int64_t jobs = run[2].Integer();
    const int64_t busy = run[3].Integer();
    claim.run_is_limited = jobs > 0;
    if (jobs == 0 || busy == 0 || busy + claim.cpus <= jobs) return claim;
  }
  return std::nullopt;
}

std::optional<int64_t> FirstRetryAfter(db::Transaction& tx, int64_t time) {
  return tx
      .Query("SELECT min(retry_at) FROM queue WHERE retry_at > 0 AND retry_at > ?", {time})[0][0]
      .MaybeInteger();
}

// Cancels the tasks that are running or waiting, and ends the run.
void StopQueuedRun(db::Transaction& tx, const std::string& run_id, records::RunState state) {
  for (const Claim& claim : ListClaims(tx)) {
    if (claim.run_id != run_id || !records::HoldsTask(tx, run_id, claim.asset, claim.attempt))
      continue;
    RecordFailedAttempt(tx, run_id, CancelledAttempt(claim.asset, claim.attempt));
  }
  records::FinishRun(tx, run_id, state);
}

}  // namespace

void Enqueue(db::Database& database, const access::Caller& caller,
             const catalog::Environment& environment, RunPlan plan) {
  plan = WithCheckTasks(std::move(plan));
  const std::vector<db::Row> rows = RowsOf(plan);
  database.Write([&](db::Transaction& tx) {
    RecordPlan(tx, caller, environment, plan);
    if (rows.size() == 1) return records::FinishRun(tx, plan.run.id, records::RunState::kSucceeded);
    records::MarkQueued(tx, plan.run.id, static_cast<int64_t>(plan.jobs), caller.impersonator);
    InsertRows(tx, rows);
    tx.Announce(kTaskReady);
  });
}

bool IsQueued(db::Transaction& tx, const std::string& run_id) {
  return tx.QueryOne("SELECT 1 FROM queued_runs WHERE run_id = ?", {run_id}).has_value();
}

Claims ClaimTasks(db::Transaction& tx, const std::string& worker_id,
                  const std::function<bool(const Claim&)>& take,
                  const std::function<bool()>& has_room) {
  Claims claims;
  int64_t now = 0;
  if (FirstRetryAfter(tx, now)) {
    now = tx.Now();
    if (const auto next = FirstRetryAfter(tx, now)) claims.next_retry = Millis(*next - now);
  }
  while (has_room()) {
    std::optional<Claim> claim = NextClaim(tx, now);
    if (!claim) break;
    claim->worker_id = worker_id;
    ++claim->attempt;
    if (!take(*claim)) break;
    tx.Execute(
        "UPDATE queue SET worker_id = ?, attempt = ?, retry_at = 0 WHERE run_id = ? AND place = ?",
        {worker_id, claim->attempt, claim->run_id, claim->place});
    claims.taken.push_back(std::move(*claim));
  }
  return claims;
}

std::vector<Claim> ListClaims(db::Transaction& tx) {
  std::vector<Claim> claims;
  for (const db::Row& row :
       tx.Query(fmt::format("SELECT {} FROM queue WHERE worker_id <> ''", kClaimColumns))) {
    claims.push_back(ToClaim(row));
  }
  return claims;
}

void CompleteClaim(db::Transaction& tx, const Claim& claim) {
  const auto row = tx.QueryOne(
      fmt::format("DELETE FROM queue WHERE {} RETURNING children", kIsHeld), KeyOf(claim));
  if (!row) {
    throw Error(ErrorKind::kCancelled,
                fmt::format("this worker no longer holds `{}`", claim.asset));
  }
  if (CountDown(tx, claim.run_id, ReadPlaces((*row)[0].Text())) || claim.run_is_limited)
    tx.Announce(kTaskReady);
}

void FailClaim(db::Transaction& tx, const Settings& settings, const Claim& claim,
               const Error& failure) {
  if (!IsHeld(tx, claim)) return;
  if (claim.EndsRun()) {
    if (!TraitsOf(failure.kind).is_transient || claim.attempt >= kMostEndings)
      return records::FinishRun(tx, claim.run_id, records::RunState::kFailed, failure.message);
    return PutBack(tx, claim, claim.attempt,
                   std::chrono::seconds(claim.policy.retry_delay.value_or(kEndingDelaySeconds)));
  }
  const FailedAttempt failed_attempt =
      JudgeFailure(settings, claim.asset, claim.attempt, claim.policy, failure);
  RecordFailedAttempt(tx, claim.run_id, failed_attempt);
  if (failed_attempt.task.state == records::TaskState::kRetrying)
    return PutBack(tx, claim, claim.attempt, failed_attempt.delay);
  Abandon(tx, claim);
  if (tx.QueryOne("SELECT 1 FROM runs WHERE id = ? AND fail_fast = 1", {claim.run_id}))
    StopQueuedRun(tx, claim.run_id, records::RunState::kFailed);
}

void LoseClaim(db::Transaction& tx, const Settings& settings, const Claim& claim,
               const std::string& reason) {
  Claim lost = claim;
  lost.policy = {.retries = claim.policy.retries.value_or(DefaultRetries(settings, true)),
                 .retry_delay = 0};
  FailClaim(tx, settings, lost,
            {ErrorKind::kUnavailable, reason,
             "see that worker's log; if it ran out of memory, give the asset a `memory` limit"});
}

void HandOverClaim(db::Transaction& tx, const Claim& claim) {
  if (!IsHeld(tx, claim)) return;
  if (!claim.EndsRun() && records::HoldsTask(tx, claim.run_id, claim.asset, claim.attempt)) {
    records::UnstartTask(tx, claim.run_id, claim.asset);
    UndoAttempt(tx, claim.run_id, claim.asset);
    records::AppendLog(tx, claim.run_id, claim.asset, claim.attempt,
                       "handed over: its worker is stopping, and this attempt doesn't count\n");
  }
  PutBack(tx, claim, claim.attempt - 1, Millis(0));
}

void CancelQueuedRun(db::Transaction& tx, const std::string& run_id) {
  StopQueuedRun(tx, run_id, records::RunState::kCancelled);
}

}  // namespace lakana::run
