// The workers of an instance, and their leases, in the database.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/settings.h"
#include "db/database.h"

namespace lakana::run {

// A worker's states.
inline constexpr std::string_view kActive = "active";
inline constexpr std::string_view kDraining = "draining";
inline constexpr std::string_view kLost = "lost";  // Its lease has run out. It may yet come back.

struct WorkerRecord {
  std::string id;
  std::string host;
  std::int64_t pid = 0;
  std::string version;
  std::int64_t jobs = 0;
  bool in_server = false;
  std::string python_assets;  // Whether it can run them, in words.
  std::string state;
  std::int64_t started_at = 0;
  std::int64_t renewed_at = 0;
  std::int64_t expires_at = 0;
};

// Records the worker, with a new lease on all that it holds. It sets the times itself.
void RenewLease(db::Transaction& tx, const WorkerRecord& worker, std::int64_t lease_seconds);
// For a worker that is known to be dead.
void EndLease(db::Transaction& tx, const std::string& worker_id);
void RemoveWorker(db::Transaction& tx, const std::string& worker_id);

// Takes their tasks from the workers that are lost, and forgets those that have long been.
// Returns the time until the first of the other leases would run out.
std::optional<Millis> ReclaimLostTasks(db::Transaction& tx, const Settings& settings);

// Oldest first.
std::vector<WorkerRecord> ListWorkers(db::Transaction& tx);
// Those that take new tasks.
std::int64_t CountActiveWorkers(db::Transaction& tx);

}  // namespace lakana::run
