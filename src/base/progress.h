// Tells a waiting user how far long work has come.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "base/clock.h"

namespace lakana {

// While it lasts, it follows the steps that begin on the thread that made it. Once `delay` has
// passed, another thread calls `show` every `interval`, with text such as `reading a.csv: 40%, 3s`.
class ProgressWatch {
 public:
  ProgressWatch(Millis delay, Millis interval, std::function<void(const std::string&)> show);
  ProgressWatch(const ProgressWatch&) = delete;
  ProgressWatch& operator=(const ProgressWatch&) = delete;
  ~ProgressWatch();

 private:
  friend class ProgressStep;

  std::string Status() const;

  ProgressWatch* const outer_;
  const SteadyClock::time_point start_ = SteadyClock::now();
  std::atomic<std::int64_t> done_ = 0;
  std::mutex mutex_;  // Guards the three members below.
  std::string step_;
  std::int64_t total_ = 0;
  bool has_ended_ = false;
  std::condition_variable ended_;
  std::thread ticker_;
};

// A step lasts until the next begins. If nobody watches, it does nothing.
class ProgressStep {
 public:
  // `total` is the amount of work, in any unit, or 0 if that is unknown.
  explicit ProgressStep(std::string name, std::int64_t total = 0);

  // Safe from any thread.
  void Advance(std::int64_t amount) const {
    if (watch_ != nullptr) watch_->done_ += amount;
  }

 private:
  ProgressWatch* watch_;
};

}  // namespace lakana
