// Apache Iceberg's REST catalog, apart from HTTP's transport. docs/iceberg-rest.md describes it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "query/context.h"

namespace lakana::rest {

inline constexpr std::string_view kRoot = "/v1/";

struct Request {
  std::string method;
  std::string path;  // After kRoot, and still percent-encoded.
  std::map<std::string, std::string> query;
  std::string body;
  access::Caller caller;
  std::string environment;  // For a client that names no warehouse.
};

struct Reply {
  int status = 200;
  std::string body;  // JSON, or nothing.
};

// `iceberg.load_table`, for metrics and the audit log; `none` if no route fits.
std::string_view OperationOf(const Request& request);

// Each route but that of the configuration, as `GET /v1/{prefix}/namespaces`.
std::vector<std::string> Endpoints();

// A refusal is audited, and thrown.
Reply Answer(const query::Services& services, const Request& request, const Cancellation& cancel);

// For the exception being handled.
Reply ErrorReply();
// For a request that the server has no room to begin.
Reply BusyReply();

}  // namespace lakana::rest
