// Passes the database's announcements on to any number of threads, over one connection.
#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "base/clock.h"
#include "db/database.h"

namespace lakana::db {

class Subscription;

// Thread-safe. It must outlive its subscriptions.
class Bulletin {
 public:
  explicit Bulletin(Database& database);

 private:
  friend Subscription;

  void Relay(const News& news);

  std::mutex mutex_;  // Guards the set, and what each of its members has heard.
  std::set<Subscription*> subscriptions_;
  std::jthread thread_;
};

// Collects what is announced on its channels from its making on, so subscribe, then read, then
// wait. It may report news where there is none.
class Subscription {
 public:
  Subscription(Bulletin& bulletin, std::set<std::string> channels);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  // The channels that had news since the last call. Waits until there is one, or for Wake.
  std::set<std::string> Wait(Millis longest);
  // Ends the current wait, or else the next. From any thread.
  void Wake();

 private:
  friend Bulletin;

  Bulletin& bulletin_;
  const std::set<std::string> channels_;
  std::condition_variable changed_;
  std::set<std::string> heard_;
  bool woken_ = false;
};

}  // namespace lakana::db
