// Tells long work to stop. Work polls it, at least every kCancelPoll.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "base/clock.h"

namespace lakana {

inline constexpr Millis kCancelPoll{20};

class Cancellation {
 public:
  Cancellation() = default;
  // Stops when `parent` does, and also once `timeout_seconds` have passed.
  explicit Cancellation(const Cancellation* parent,
                        std::optional<std::int64_t> timeout_seconds = std::nullopt);

  // Safe from any thread, and from a signal handler.
  void Cancel() { cancelled_ = true; }

  bool Cancelled() const;
  bool TimedOut() const;
  bool Stopped() const { return Cancelled() || TimedOut(); }
  // Throws kCancelled or kTimeout.
  void Check() const;

 private:
  const Cancellation* parent_ = nullptr;
  std::optional<std::int64_t> timeout_seconds_;
  SteadyClock::time_point start_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace lakana
