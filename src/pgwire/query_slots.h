// The server's limit on the queries that it works on at once, which HTTP's requests share.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "base/cancel.h"

namespace lakana::pgwire {

struct QuerySlots {
  std::atomic<std::int64_t>& taken;
  std::int64_t count;
};

// A slot is held only while the engine works, and never while a client is waited for.
class QuerySlot {
 public:
  // Waits for a free slot. No driver would retry a refusal, as our own HTTP clients do.
  QuerySlot(QuerySlots slots, const Cancellation& cancel) : taken_(slots.taken) {
    for (std::int64_t seen = taken_;
         seen >= slots.count || !taken_.compare_exchange_weak(seen, seen + 1); seen = taken_) {
      cancel.Check();
      if (seen >= slots.count) std::this_thread::sleep_for(Millis(2));
    }
  }
  QuerySlot(const QuerySlot&) = delete;
  QuerySlot& operator=(const QuerySlot&) = delete;
  ~QuerySlot() { --taken_; }

 private:
  std::atomic<std::int64_t>& taken_;
};

}  // namespace lakana::pgwire
