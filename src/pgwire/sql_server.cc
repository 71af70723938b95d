#include "pgwire/sql_server.h"

#include <poll.h>
#include <sys/socket.h>

#include <condition_variable>
#include <list>
#include <mutex>
#include <set>
#include <thread>

#include "access/tokens.h"
#include "base/hash.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/settings.h"
#include "pgwire/login.h"
#include "pgwire/protocol/sql_error.h"
#include "platform/sockets.h"

namespace lakana::pgwire {
namespace {

// This many connections over the limit are still accepted, to cancel a query or to get an error.
constexpr int64_t kSpareVisitors = 64;
constexpr Millis kWatchInterval{100};
constexpr Millis kTokenInterval{1000};
constexpr size_t kKeyBytes = 4;

}  // namespace

class SqlServer::Door {
 public:
  Door(query::Services services, QuerySlots slots, SqlServerOptions options)
      : services_(std::move(services)),
        listener_(std::move(options.listener)),
        tls_(options.tls_key.empty()
                 ? nullptr
                 : std::make_unique<TlsIdentity>(options.tls_certificate, options.tls_key)),
        port_{services_, slots, tls_.get(), [this](const SessionKey& key) { Cancel(key); }} {}
  Door(const Door&) = delete;
  Door& operator=(const Door&) = delete;
  ~Door() {
    for (std::jthread* thread : {&acceptor_, &token_watch_}) thread->request_stop();
    for (std::jthread* thread : {&acceptor_, &token_watch_}) thread->join();
    for (Guest& guest : guests_)
      guest.visitor.control.End(SqlError(sqlstate::kAdminShutdown, "the server is stopping"));
    for (Guest& guest : guests_) guest.thread.join();
  }

 private:
  struct Guest {
    Guest(Fd socket, std::chrono::seconds patience) : visitor{Link(std::move(socket), patience)} {}

    Visitor visitor;
    std::atomic<bool> has_left = false;
    std::jthread thread;
  };

  void Cancel(const SessionKey& key) {
    const std::scoped_lock lock(mutex_);
    for (Guest& guest : guests_) {
      const SessionKey& own = guest.visitor.key;
      if (own.number == key.number && EqualInConstantTime(own.secret, key.secret))
        guest.visitor.control.CancelWork();
    }
  }

  void Welcome(Fd socket) {
    const Settings& settings = services_.settings;
    const std::scoped_lock lock(mutex_);
    guests_.remove_if([](const Guest& guest) { return guest.has_left.load(); });
    const int64_t excess = std::ssize(guests_) - settings.server_max_connections;
    if (excess >= kSpareVisitors) return;
    std::list<Guest> added;
    Guest& guest =
        added.emplace_back(std::move(socket), std::chrono::seconds(settings.server_idle_timeout));
    guest.visitor.key = {++last_number_ & INT32_MAX, RandomBytes(kKeyBytes)};
    guest.visitor.is_over_limit = excess >= 0;
    guest.thread = std::jthread([this, &guest] {
      ServeVisitor(port_, guest.visitor);
      // A client that cancels waits for the connection's end.
      ::shutdown(guest.visitor.link.socket(), SHUT_WR);
      guest.has_left = true;
    });
    guests_.splice(guests_.end(), added);
  }

  // Frees the sessions that have ended, and stops the queries of clients that have left.
  void Sweep() {
    const std::scoped_lock lock(mutex_);
    guests_.remove_if([](const Guest& guest) { return guest.has_left.load(); });
    std::vector<pollfd> sockets;
    for (const Guest& guest : guests_)
      sockets.push_back({guest.visitor.link.socket(), kPollPeerClosed});
    if (::poll(sockets.data(), sockets.size(), 0) <= 0) return;
    size_t index = 0;
    for (Guest& guest : guests_) {
      if (sockets[index++].revents != 0) guest.visitor.control.CancelWork();
    }
  }

  void AcceptAll(const std::stop_token& stop) {
    for (SteadyClock::time_point swept; !stop.stop_requested();) {
      try {
        if (IsReadable(listener_.get(), kWatchInterval)) Welcome(Accept(listener_.get()));
      } catch (const std::exception&) {
        // The process has run out of descriptors or threads, or the client has already left.
        LogDebug(CurrentError().message);
        std::this_thread::sleep_for(kCancelPoll);
      }
      if (SteadyClock::now() - swept < kWatchInterval) continue;
      Sweep();
      swept = SteadyClock::now();
    }
  }

  // Each statement checks its token too. This ends the sessions that are idle, or in a long query.
  void EndSessionsOfDeadTokens() {
    std::set<std::string> tokens;
    if (const std::scoped_lock lock(mutex_); true) {
      for (const Guest& guest : guests_) tokens.insert(guest.visitor.control.token());
    }
    tokens.erase("");
    for (const std::string& token : tokens) {
      try {
        services_.database.Read([&](db::Transaction& tx) { access::Authenticate(tx, token); });
      } catch (const Error& error) {
        if (error.kind != ErrorKind::kUnauthenticated) continue;
        const std::scoped_lock lock(mutex_);
        for (Guest& guest : guests_) {
          if (guest.visitor.control.token() == token) guest.visitor.control.End(error);
        }
      }
    }
  }

  void WatchTokens(const std::stop_token& stop) {
    std::mutex unshared;
    std::unique_lock lock(unshared);
    std::condition_variable_any timer;
    while (!timer.wait_for(lock, stop, kTokenInterval, [&] { return stop.stop_requested(); }))
      EndSessionsOfDeadTokens();
  }

  const query::Services services_;
  const Fd listener_;
  const std::unique_ptr<TlsIdentity> tls_;
  const Port port_;
  std::mutex mutex_;  // Guards the next two.
  std::list<Guest> guests_;
  uint32_t last_number_ = 0;
  std::jthread acceptor_{[this](const std::stop_token& stop) { AcceptAll(stop); }};
  std::jthread token_watch_{[this](const std::stop_token& stop) { WatchTokens(stop); }};
};

SqlServer::SqlServer(query::Services services, QuerySlots slots, SqlServerOptions options)
    : door_(std::make_unique<Door>(std::move(services), slots, std::move(options))) {}

SqlServer::~SqlServer() = default;

}  // namespace lakana::pgwire
