#include "base/progress.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"

namespace lakana {
namespace {

ProgressWatch*& WatchOfThread() {
  thread_local ProgressWatch* watch = nullptr;
  return watch;
}

}  // namespace

ProgressWatch::ProgressWatch(Millis delay, Millis interval,
                             std::function<void(const std::string&)> show)
    : outer_(WatchOfThread()) {
  ticker_ = std::thread([this, delay, interval, show = std::move(show)] {
    std::unique_lock lock(mutex_);
    for (Millis wait = delay; !ended_.wait_for(lock, wait, [&] { return has_ended_; });
         wait = interval) {
      try {
        if (!step_.empty()) show(Status());
      } catch (const Error& error) {
        LogDebug("can't show progress: " + error.message);
      }
    }
  });
  WatchOfThread() = this;
}

ProgressWatch::~ProgressWatch() {
  WatchOfThread() = outer_;
  {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  ticker_.join();
}

std::string ProgressWatch::Status() const {
  const auto seconds = (SteadyClock::now() - start_) / std::chrono::seconds(1);
  if (total_ == 0) return fmt::format("{}: {}s", step_, seconds);
  return fmt::format("{}: {}%, {}s", step_, std::min(done_.load(), total_) * 100 / total_, seconds);
}

ProgressStep::ProgressStep(std::string name, std::int64_t total) : watch_(WatchOfThread()) {
  if (watch_ == nullptr) return;
  const std::scoped_lock lock(watch_->mutex_);
  watch_->step_ = std::move(name);
  watch_->total_ = total;
  watch_->done_ = 0;
}

}  // namespace lakana
