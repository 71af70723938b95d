#include "server/metrics.h"

#include <unistd.h>

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"

namespace lakana::server {
namespace {

std::string Heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

std::string Gauge(std::string_view name, std::string_view help, int64_t value) {
  return Heading(name, "gauge", help) + fmt::format("{} {}\n", name, value);
}

int64_t ResidentBytes() {
  const std::string pages = Split(ReadFile("/proc/self/statm"), ' ').at(1);
  return ParseInteger(pages).value_or(0) * ::sysconf(_SC_PAGESIZE);
}

}  // namespace

void Metrics::Record(std::string_view operation, int status, SteadyClock::duration elapsed) {
  const std::scoped_lock lock(mutex_);
  Totals& totals = operations_[operation];
  ++totals.by_status[status];
  totals.seconds += std::chrono::duration<double>(elapsed).count();
}

std::string Metrics::Render(int64_t active_queries) const {
  const std::string gauges =
      Gauge("lakana_active_queries", "Queries and transfers in progress.", active_queries) +
      Gauge("process_resident_memory_bytes", "The server's memory, without its engine's.",
            ResidentBytes());
  std::string counts = Heading("lakana_requests_total", "counter", "Requests that were answered.");
  std::string times = Heading("lakana_request_seconds", "summary", "The time to an answer.");
  const std::scoped_lock lock(mutex_);
  for (const auto& [operation, totals] : operations_) {
    int64_t all = 0;
    for (const auto& [status, count] : totals.by_status) {
      counts += fmt::format("lakana_requests_total{{operation=\"{}\",status=\"{}\"}} {}\n",
                            operation, status, count);
      all += count;
    }
    times += fmt::format(
        "lakana_request_seconds_sum{{operation=\"{0}\"}} {1:.6f}\n"
        "lakana_request_seconds_count{{operation=\"{0}\"}} {2}\n",
        operation, totals.seconds, all);
  }
  return counts + times + gauges;
}

}  // namespace lakana::server
