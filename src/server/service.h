// Answers HTTP requests with an instance's operations, and with its Iceberg REST catalog.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "api/operation.h"
#include "server/http_server.h"
#include "server/metrics.h"

namespace lakana::server {

// Thread-safe.
class Service {
 public:
  // Each request is its token's.
  explicit Service(api::Instance& instance);
  // Each request is `caller`'s, and by default in `environment`. Only for a socket that nobody
  // else can reach.
  Service(api::Instance& instance, access::Caller caller, std::string environment);

  std::unique_ptr<Exchange> Open(HttpHead head);

 private:
  class CatalogExchange;
  class OperationExchange;

  // A body of no stated length that passes its limit is read on this far, so that its sender is
  // listening for the refusal.
  static constexpr std::int64_t kMostDiscarded = 64 << 20;

  void Record(const HttpHead& head, std::string_view operation, int status,
              SteadyClock::time_point start, const access::Caller& caller);
  access::Caller Identify(const HttpHead& head) const;
  std::unique_ptr<Exchange> OpenCatalog(HttpHead head);

  api::Instance& instance_;
  const query::Services services_;
  const std::optional<access::Caller> caller_;
  const std::string environment_;
  Metrics metrics_;
  std::atomic<std::int64_t> active_queries_ = 0;
};

}  // namespace lakana::server
