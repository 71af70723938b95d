// A process's work on the queue: it claims what it has room for, keeps its lease, and takes up the
// tasks of workers that are lost.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "base/files.h"
#include "db/bulletin.h"
#include "run/queued_run.h"
#include "run/scheduler.h"
#include "run/worker_records.h"

namespace lakana::run {

struct WorkerOptions {
  std::size_t jobs = 0;  // 0 for what suits the machine.
  bool in_server = false;
  std::string python_assets;
};

// Throws kUsage for those that no worker could keep a lease with.
void CheckWorkerSettings(const Settings& settings);

// For one thread. Each attempt gets another.
class QueueWorker {
 public:
  // Joins the instance's workers.
  QueueWorker(query::Services services, db::Bulletin& bulletin, const WorkerOptions& options);
  QueueWorker(const QueueWorker&) = delete;
  QueueWorker& operator=(const QueueWorker&) = delete;
  // Hands over what it still holds, and leaves.
  ~QueueWorker();

  const WorkerRecord& record() const { return record_; }

  // After `stop` it calls `on_drain` with the number of its tasks, takes no more, and returns once
  // they have ended or the grace is over. It outlasts a database that is down, but throws when a
  // newer release has migrated it.
  void Work(const Cancellation& stop, const std::function<void(std::size_t)>& on_drain);

 private:
  using Time = SteadyClock::time_point;

  struct Attempt {
    Claim claim;
    Cancellation cancel;
    std::atomic<bool> has_ended = false;
    bool is_unrecorded = false;  // Read once it has ended.
    std::jthread thread;
  };

  void Step();
  void Harvest();
  void Renew();
  void CheckHoldings();
  void ClaimMore();
  void Launch(Claim claim);
  Resources DemandOf(const Claim& claim) const;
  void Leave();

  const query::Services services_;
  const std::size_t jobs_;
  const Resources capacity_;
  WorkerRecord record_;
  std::optional<FileLock> lock_;
  db::Subscription news_;

  Time renewed_at_ = SteadyClock::now();
  Time renew_at_ = renewed_at_;
  Time claim_at_ = renewed_at_;
  bool was_late_ = false;
  bool doubts_holdings_ = false;
  std::map<std::string, std::shared_ptr<QueuedRun>> runs_;
  std::list<Attempt> attempts_;
};

}  // namespace lakana::run
