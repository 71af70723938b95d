// How other threads stop a session, or its running statement.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/cancel.h"
#include "base/error.h"

namespace lakana::pgwire {

// Thread-safe.
class SessionControl {
 public:
  // It stops once End has been called.
  const Cancellation& life() const { return life_; }

  // The session tells its client the first reason that is given.
  void End(const Error& reason) {
    const std::scoped_lock lock(mutex_);
    if (!reason_) reason_ = reason;
    life_.Cancel();
  }
  std::optional<Error> reason() const {
    const std::scoped_lock lock(mutex_);
    return reason_;
  }

  // Returns a new cancellation, which CancelWork stops from now on.
  std::shared_ptr<const Cancellation> StartWork(std::int64_t timeout_seconds) {
    const std::scoped_lock lock(mutex_);
    work_ = std::make_shared<Cancellation>(&life_, timeout_seconds);
    if (is_cancelled_) work_->Cancel();
    return work_;
  }
  // It also stops the work that starts before the next StartRequest, since a client's request may
  // be between two of its steps.
  void CancelWork() {
    const std::scoped_lock lock(mutex_);
    is_cancelled_ = true;
    if (work_) work_->Cancel();
  }
  void StartRequest() {
    const std::scoped_lock lock(mutex_);
    is_cancelled_ = false;
  }

  // The token is empty until the client has logged in.
  void SetToken(const std::string& token) {
    const std::scoped_lock lock(mutex_);
    token_ = token;
  }
  std::string token() const {
    const std::scoped_lock lock(mutex_);
    return token_;
  }

 private:
  Cancellation life_;
  mutable std::mutex mutex_;  // Guards all below.
  std::optional<Error> reason_;
  std::shared_ptr<Cancellation> work_;
  bool is_cancelled_ = false;
  std::string token_;
};

}  // namespace lakana::pgwire
