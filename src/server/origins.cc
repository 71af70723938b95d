#include "server/origins.h"

#include <arpa/inet.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace lakana::server {
namespace {

std::string WithoutPort(std::string_view authority) {
  const size_t colon = authority.rfind(':');
  const bool has_port = colon != std::string::npos && ParseInteger(authority.substr(colon + 1));
  return AsciiLower(Trim(has_port ? authority.substr(0, colon) : authority));
}

bool IsAddress(const std::string& host) {
  in6_addr parsed{};
  if (host.starts_with('[') && host.ends_with(']'))
    return ::inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &parsed) == 1;
  return ::inet_pton(AF_INET, host.c_str(), &parsed) == 1;
}

}  // namespace

void RequireKnownHost(const HttpHead& head, std::string_view names) {
  const std::string host = WithoutPort(head.Header("host"));
  if (host == "localhost" || IsAddress(host)) return;
  if (!host.empty() && std::ranges::count(Split(names, ','), host, WithoutPort) > 0) return;
  throw Error(ErrorKind::kForbidden,
              fmt::format("the page isn't served under the name `{}`", Prefix(host, 100)),
              "if that name is this server's, add it to LAKANA_SERVER__HOST_NAMES");
}

void RequireOwnOrigin(const HttpHead& head, std::string_view names) {
  if (!head.headers.contains("origin")) return;
  const std::string origin = AsciiLower(head.Header("origin"));
  for (const std::string& name : Split(fmt::format("{},{}", head.Header("host"), names), ',')) {
    const std::string own = AsciiLower(Trim(name));
    if (!own.empty() && (origin == "http://" + own || origin == "https://" + own)) return;
  }
  throw Error(ErrorKind::kForbidden,
              fmt::format("the request comes from another site, `{}`", Prefix(origin, 100)),
              "if that is a proxy of this server, add its name and any port to "
              "LAKANA_SERVER__HOST_NAMES");
}

}  // namespace lakana::server
