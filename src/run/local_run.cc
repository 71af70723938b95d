#include "run/local_run.h"

#include <algorithm>

#include "run/settlement.h"
#include "tasks/machine.h"

namespace lakana::run {
namespace {

constexpr Millis kCancelCheck{50};
constexpr Millis kLockCheck{1'000};

// Whether processes with other folders, which can't see a run's lock file, may use the instance.
bool IsShared(const query::Services& services) { return !services.settings.database_url.empty(); }

FileLock TakeRunLock(const fs::path& file) {
  // Keeps a sweep from running between the file's creation and its locking.
  const FileLock making = FileLock::Wait(file.parent_path(), FileLock::Mode::kShared);
  return FileLock::Wait(file);
}

// A task's commit also records its success, so the record tells whether that commit was stored.
bool IsRecordedAsBuilt(db::Database& database, const std::string& run_id,
                       const std::string& asset) {
  using enum records::TaskState;
  const auto tasks =
      database.Read([&](db::Transaction& tx) { return records::ListTasks(tx, run_id); });
  return std::ranges::any_of(tasks, [&](const records::TaskRecord& task) {
    return task.asset == asset &&
           (task.state == kSucceeded || task.state == kStaged || task.state == kFresh);
  });
}

}  // namespace

LocalRun::LocalRun(const query::Context& context, RunPlan plan, const fs::path& lock_folder)
    : plan_(WithCheckTasks(std::move(plan))),
      cancel_(&context.cancel),
      context_(context.Under(cancel_)),
      lock_path_(lock_folder / plan_.run.id),
      lock_(TakeRunLock(lock_path_)),
      database_lock_(IsShared(context) ? context.database.Share(plan_.run.id) : nullptr),
      python_(context.settings, tasks::HostOf(context)),
      worker_(context_, plan_.manifest, plan_.run, python_),
      attempts_(plan_.selected.size()),
      scheduler_(project::ParentsOf(plan_.manifest), plan_.selected) {
  std::vector<tasks::Resources> demands;
  demands.reserve(plan_.manifest.assets.size());
  for (const project::Asset& asset : plan_.manifest.assets) {
    demands.push_back(
        tasks::Demand(plan_.jobs, asset.Is<project::SqlAsset>(), ResourcesAskedBy(asset)));
  }
  scheduler_.Share(tasks::Capacity(plan_.jobs), std::move(demands));

  try {
    context_.database.Write(
        [&](db::Transaction& tx) { RecordPlan(tx, context_.caller, context_.environment, plan_); },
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
    const int64_t threads =
        std::min(tasks::Capacity(plan_.jobs).cpus, std::ranges::count(plan_.selected, true));
    while (std::ssize(workers) < threads) workers.emplace_back([this] { Work(); });
    for (int64_t turn = 1; !cancel_.Stopped(); ++turn) {
      if (std::unique_lock lock(mutex_); ending_.wait_for(lock, kCancelCheck, finished)) break;
      // If the lock is lost, other machines consider the run dead, and may start another.
      if (database_lock_ && turn % (kLockCheck / kCancelCheck) == 0) database_lock_->Check();
      context_.database.Read([&](db::Transaction& tx) {
        if (records::CancelRequested(tx, id())) cancel_.Cancel();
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
  TidyAfterRun(context_, plan_.manifest, plan_.run);
  RemoveTree(lock_path_);
  lock_.reset();
  database_lock_.reset();
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  ending_.notify_all();
}

void LocalRun::Finish() {
  using enum records::RunState;
  records::RunState state = scheduler_.Finished() ? kSucceeded : kCancelled;
  if (fault_ || (any_failed_ && (scheduler_.Finished() || plan_.run.fail_fast))) state = kFailed;
  if (plan_.run.atomic && state == kSucceeded) return PublishRun(context_, worker_, plan_.run);
  const std::string note = fault_ ? fault_->message : "";
  context_.database.Write([&](db::Transaction& tx) { records::FinishRun(tx, id(), state, note); });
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
  const project::Asset& asset = plan_.manifest.assets[task];
  if (!failure || (failure->kind == ErrorKind::kOutcomeUnknown &&
                   IsRecordedAsBuilt(context_.database, id(), asset.name))) {
    scheduler_.Succeed(task);
    return;
  }
  const FailedAttempt failed_attempt =
      failure->kind == ErrorKind::kCancelled && cancel_.Stopped()
          ? CancelledAttempt(asset.name, attempts_[task])
          : JudgeFailure(context_.settings, asset.name, attempts_[task], asset.policy, *failure);
  std::vector<std::string> lost;
  if (failed_attempt.task.state == records::TaskState::kRetrying) {
    scheduler_.Retry(task, Now() + failed_attempt.delay);
  } else if (failed_attempt.task.state == records::TaskState::kFailed) {
    any_failed_ = true;
    for (const size_t below : scheduler_.Fail(task))
      lost.push_back(plan_.manifest.assets[below].name);
  }
  // Under the mutex, so that no thread starts the retry before its wait is recorded.
  context_.database.Write(
      [&](db::Transaction& tx) {
        RecordFailedAttempt(tx, id(), failed_attempt);
        RecordNotRun(tx, id(), lost, asset.name);
      },
      db::Durability::kRelaxed);
  if (any_failed_ && plan_.run.fail_fast) cancel_.Cancel();
}

void ReapDeadRuns(const query::Services& services, const fs::path& lock_folder) {
  for (const std::string& id : services.database.Read(records::LocalRunIds)) {
    // The lock is shared, so that two processes that check at once don't mistake each other for the
    // run.
    const bool is_dead = IsShared(services) && !fs::exists(lock_folder / id)
                             ? services.database.TryAlone(id) != nullptr
                             : FileLock::Try(lock_folder / id, FileLock::Mode::kShared).has_value();
    if (!is_dead) continue;
    services.database.Write([&](db::Transaction& tx) {
      records::FinishRun(tx, id, records::RunState::kFailed,
                         "the run's process ended before the run finished");
    });
    RemoveTree(lock_folder / id);
  }
}

void SweepRunLocks(const fs::path& lock_folder) {
  std::optional<FileLock> alone;
  for (const fs::directory_entry& entry : fs::directory_iterator(lock_folder)) {
    if (!alone) alone = FileLock::Try(lock_folder);
    if (!alone) return;
    if (FileLock::Try(entry.path(), FileLock::Mode::kShared)) RemoveTree(entry.path());
  }
}

}  // namespace lakana::run
