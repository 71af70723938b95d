// Answers HTTP requests with an instance's operations, and with its Iceberg REST catalog.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "api/operation.h"
#include "query/context.h"
#include "server/http_server.h"
#include "server/metrics.h"

namespace lakana::server {

// Thread-safe.
class Service {
 public:
  // Each request's token determines its caller.
  explicit Service(instance::Instance& instance);
  // Every request acts as `caller`, by default in `environment`. Use this only for a socket that
  // nobody else can reach.
  Service(instance::Instance& instance, access::Caller caller, std::string environment);

  std::unique_ptr<Exchange> Open(HttpHead head);
  // The SQL port counts its queries here too.
  std::atomic<std::int64_t>& active_queries() { return active_queries_; }

 private:
  class CatalogExchange;
  class OperationExchange;

  // When a body with no stated length exceeds its limit, up to this many more bytes are read and
  // discarded, so that the sender is ready to receive the refusal.
  static constexpr std::int64_t kMostDiscarded = 64 << 20;

  void Record(const HttpHead& head, std::string_view operation, int status,
              SteadyClock::time_point start, const access::Caller& caller);
  access::Caller Identify(const HttpHead& head) const;
  std::unique_ptr<Exchange> OpenCatalog(HttpHead head);

  instance::Instance& instance_;
  const query::Services services_;
  const std::optional<access::Caller> caller_;
  const std::string environment_;
  Metrics metrics_;
  std::atomic<std::int64_t> active_queries_ = 0;
};

}  // namespace lakana::server
