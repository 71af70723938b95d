#include "run/local_run.h"

#include <algorithm>

#include <fmt/format.h>

#include "access/audit.h"
#include "access/tokens.h"
#include "base/ids.h"
#include "base/parallel.h"
#include "base/units.h"
#include "catalog/artifacts.h"
#include "run/machine.h"
#include "run/run_checks.h"

namespace lakana::run {
namespace {

// Embedded, a typo should fail at once.
constexpr int64_t kDefaultRetries = 0;
constexpr int64_t kDefaultRetryDelaySeconds = 30;
constexpr Millis kCancelCheck{50};

// Unless `--jobs` says otherwise, two SQL tasks share a core: one computes while the other syncs.
int64_t ThreadsPerJob(const RunPlan& plan) { return plan.jobs == 0 ? 2 : 1; }

size_t Threads(const RunPlan& plan) {
  return ThreadsPerJob(plan) * (plan.jobs == 0 ? UsableCores() : plan.jobs);
}

}  // namespace

LocalRun::LocalRun(const query::Context& context, RunPlan plan, const fs::path& lock_folder)
    : plan_(WithCheckTasks(std::move(plan))),
      cancel_(&context.cancel),
      context_(context.Under(cancel_)),
      lock_path_(lock_folder / plan_.run.id),
      lock_(FileLock::Wait(lock_path_)),
      worker_(context_, plan_.manifest, plan_.run),
      attempts_(plan_.selected.size()),
      scheduler_(project::ParentsOf(plan_.manifest), plan_.selected) {
  std::vector<Resources> demands;
  demands.reserve(plan_.manifest.assets.size());
  for (const project::Asset& asset : plan_.manifest.assets) {
    const bool shares = plan_.jobs == 0 && asset.kind == project::AssetKind::kSql;
    demands.push_back({shares ? 1 : asset.cpus * ThreadsPerJob(plan_), asset.memory});
  }
  scheduler_.Share({static_cast<int64_t>(Threads(plan_)), MachineMemory()}, std::move(demands));

  try {
    context_.database.Write([&](db::Transaction& tx) { RecordPlan(tx, context_, plan_); },
                            db::Durability::kRelaxed);
  } catch (...) {
    RemoveTree(lock_path_);
    throw;
  }
  supervisor_ = std::jthread([this] { Supervise(); });
}

LocalRun::~LocalRun() { cancel_.Cancel(); }

Millis LocalRun::Now() const {
  return std::chrono::duration_cast<Millis>(SteadyClock::now() - start_);
}

void LocalRun::Wait(Millis longest) {
  std::unique_lock lock(mutex_);
  ending_.wait_for(lock, longest, [&] { return ended_; });
  if (ended_ && fault_) throw Error(*fault_);
}

void LocalRun::Abort(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (!fault_) fault_ = error;
  cancel_.Cancel();
}

void LocalRun::Supervise() {
  std::vector<std::jthread> workers;
  const auto finished = [&] { return scheduler_.Finished(); };
  try {
    const auto tasks = static_cast<size_t>(std::ranges::count(plan_.selected, true));
    while (workers.size() < std::min(Threads(plan_), tasks))
      workers.emplace_back([this] { Work(); });
    while (!cancel_.Stopped()) {
      if (std::unique_lock lock(mutex_); ending_.wait_for(lock, kCancelCheck, finished)) break;
      context_.database.Read([&](db::Transaction& tx) {
        if (CancelRequested(tx, id())) cancel_.Cancel();
      });
    }
  } catch (...) {
    Abort(CurrentError());
  }
  workers.clear();
  try {
    Finish();
  } catch (...) {
    Abort(CurrentError());
  }
  ExpireBadRows(context_);
  if (plan_.run.atomic && std::ranges::any_of(plan_.manifest.assets, &project::Asset::is_artifact))
    catalog::SweepArtifacts(context_.database, context_.store, context_.settings);
  RemoveTree(lock_path_);
  lock_.reset();
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  ending_.notify_all();
}

void LocalRun::Finish() {
  std::string_view state = scheduler_.Finished() ? kSucceeded : kCancelled;
  if (fault_ || (scheduler_.Finished() && any_failed_)) state = kFailed;
  std::string note = fault_ ? fault_->message : "";
  if (plan_.run.atomic && state == kSucceeded) {
    try {
      context_.database.Write([&](db::Transaction& tx) {
        if (CancelRequested(tx, id())) cancel_.Cancel();
        cancel_.Check();
        worker_.PublishStaged(tx);
        FinishRun(tx, id(), kSucceeded);
      });
      return;
    } catch (const Error& error) {
      access::AuditDenial(context_.database, context_.caller, context_.environment.name,
                          "run " + id().substr(0, 8), error);
      state = error.kind == ErrorKind::kCancelled ? kCancelled : kFailed;
      if (state == kFailed) note = error.message;
    }
  }
  context_.database.Write([&](db::Transaction& tx) { FinishRun(tx, id(), state, note); });
}

void LocalRun::Work() {
  try {
    while (const auto task = NextTask()) {
      Settle(*task, worker_.Attempt(plan_.manifest.assets[*task], ++attempts_[*task]));
    }
  } catch (...) {
    Abort(CurrentError());
  }
}

std::optional<size_t> LocalRun::NextTask() {
  std::unique_lock lock(mutex_);
  while (!scheduler_.Finished() && !cancel_.Stopped()) {
    if (const auto task = scheduler_.Start(Now())) return task;
    changed_.wait_for(
        lock, std::min(kCancelCheck, scheduler_.NextRetry().value_or(Millis::max()) - Now()));
  }
  ending_.notify_all();
  return std::nullopt;
}

void LocalRun::Settle(size_t task, const std::optional<Error>& failure) {
  const std::scoped_lock lock(mutex_);
  changed_.notify_all();
  if (!failure) {
    scheduler_.Succeed(task);
    return;
  }
  const project::Asset& asset = plan_.manifest.assets[task];
  TaskRecord record{.asset = asset.name,
                    .state = std::string(kFailed),
                    .attempt = attempts_[task],
                    .error = failure};
  std::string log = "failed: " + failure->Render() + "\n";
  std::vector<size_t> lost;
  if (failure->kind == ErrorKind::kCancelled) {
    cancel_.Cancel();
    record.state = kCancelled;
    record.error.reset();
    log = "cancelled\n";
  } else if (TraitsOf(failure->kind).retried &&
             record.attempt <= asset.policy.retries.value_or(kDefaultRetries)) {
    const Millis delay = RetryDelay(asset.policy.retry_delay.value_or(kDefaultRetryDelaySeconds),
                                    record.attempt, RandomFraction());
    scheduler_.Retry(task, Now() + delay);
    record.state = kRetrying;
    log += fmt::format("trying again in {}\n", FormatElapsed(delay.count()));
  } else {
    any_failed_ = true;
    lost = scheduler_.Fail(task);
    std::ranges::sort(lost);
  }
  // Under the mutex, so that no thread starts the retry before its wait is recorded.
  context_.database.Write(
      [&](db::Transaction& tx) {
        EndTask(tx, id(), record);
        access::RevokeTaskTokens(tx, id(), asset.name);
        catalog::DiscardStaged(tx, {id(), asset.name});
        AppendLog(tx, id(), asset.name, record.attempt, log);
        for (const size_t below : lost) {
          const std::string& name = plan_.manifest.assets[below].name;
          EndTask(tx, id(), {name, std::string(kUpstreamFailed)});
          AppendLog(tx, id(), name, 0, fmt::format("not run: {} failed\n", asset.name));
        }
      },
      db::Durability::kRelaxed);
}

void ReapDeadRuns(db::Database& database, const fs::path& lock_folder) {
  std::vector<std::string> ids;
  database.Read([&](db::Transaction& tx) { ids = ActiveRunIds(tx); });
  for (const std::string& id : ids) {
    // Shared, so that two who look at once don't take each other for the run.
    if (!FileLock::Try(lock_folder / id, FileLock::Mode::kShared)) continue;
    database.Write([&](db::Transaction& tx) {
      FinishRun(tx, id, kFailed, "its process ended before it did");
    });
    RemoveTree(lock_folder / id);
  }
}

}  // namespace lakana::run
