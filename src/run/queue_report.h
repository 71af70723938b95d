// The queue, as those see it who watch.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "db/database.h"

namespace lakana::run {

struct Waiting {
  std::string_view kind;  // `upstream`, `retry`, `jobs`, `free_worker` or `worker`.
  std::string message;    // Follows "waits for".
};

// Set if the run is queued, and no worker takes tasks.
std::optional<Waiting> WhyRunWaits(db::Transaction& tx, const std::string& run_id);
// By asset, for each queued task that no worker holds. It reads them all.
std::map<std::string, Waiting> WhyTasksWait(db::Transaction& tx, const std::string& run_id);

struct QueueCounts {
  std::int64_t runs = 0;
  std::int64_t running = 0;
  std::int64_t ready = 0;    // Tasks that wait only for room.
  std::int64_t blocked = 0;  // Those that wait for other tasks, or for their retry.
};

QueueCounts CountQueue(db::Transaction& tx);

}  // namespace lakana::run
