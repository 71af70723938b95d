#include "rest/catalog.h"

#include <algorithm>

#include <fmt/format.h>

#include "access/audit.h"
#include "base/formats/json_depth.h"
#include "base/libraries/http.h"
#include "base/text.h"
#include "instance/placement.h"
#include "rest/call.h"

namespace lakana::rest {
namespace {

constexpr char kLevelSeparator = '\x1f';
constexpr int kDeepestJson = 200;

const std::vector<Route>& AllRoutes() {
  static const std::vector<Route> kRoutes = [] {
    std::vector<Route> all;
    for (const auto resource : {NamespaceRoutes, TableRoutes, ViewRoutes})
      std::ranges::move(resource(), std::back_inserter(all));
    return all;
  }();
  return kRoutes;
}

Json Config(const Call& call) {
  Json json;
  json["defaults"] = Json::object();
  json["overrides"]["prefix"] = PercentEncode(call.environment.name);
  json["endpoints"] = Endpoints();
  return json;
}

constexpr Route kConfig{"iceberg.config", "GET", "config", Config};

const Route* FindRoute(const Request& request) {
  if (request.method == kConfig.method && request.path == kConfig.path) return &kConfig;
  const std::vector<std::string> given = Split(request.path, '/');
  const auto fits = [](const std::string& segment, const std::string& wanted) {
    return wanted.starts_with('{') ? !segment.empty() : segment == wanted;
  };
  for (const Route& route : AllRoutes()) {
    if (route.method == request.method &&
        std::ranges::equal(given, Split(fmt::format("{{prefix}}/{}", route.path), '/'), fits)) {
      return &route;
    }
  }
  return nullptr;
}

// Java's client sends a space as `+`, and every client escapes a plus.
std::string DecodeSegment(std::string_view segment) {
  std::string text = PercentDecode(ReplaceAll(segment, "+", " "));
  if (!FindInvalidUtf8(text) && text.find('\0') == std::string::npos) return text;
  throw Error(ErrorKind::kInvalid, "a name in the path is not UTF-8 text");
}

std::string WarehouseOf(const Request& request, const Route& route) {
  if (&route != &kConfig) return DecodeSegment(Split(request.path, '/').front());
  const auto given = request.query.find("warehouse");
  return given != request.query.end() && !given->second.empty()
             ? DecodeSegment(PercentEncode(given->second))
             : request.environment;
}

// A caller learns that an environment is missing only if they would have had a right in it.
catalog::Environment Enter(const query::Services& services, const access::Caller& caller,
                           const std::string& name) {
  catalog::Environment environment;
  services.database.Read([&](db::Transaction& tx) {
    const auto found = catalog::FindEnvironment(tx, name);
    environment = {found ? found->id : "", name};
    const catalog::Guard guard(tx, caller, environment);
    if (!guard.SeesEnvironment()) guard.RequireOnEnvironment(access::Right::kReadEnvironment);
    try {
      environment = catalog::GetEnvironment(tx, caller, name);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kNotFound) throw;
      throw TypedError(error.kind, "NoSuchWarehouseException",
                       error.message + ", and `warehouse` must name one");
    }
  });
  return environment;
}

// Limits the body's nesting, since the code that reads it is recursive.
Json ParseBody(const Request& request) {
  if (request.method != "POST") return {};
  if (JsonNestsOver(request.body, kDeepestJson)) {
    throw Error(ErrorKind::kInvalid,
                fmt::format("the request nests over {} levels deep", kDeepestJson),
                "store so deep a column as text, such as JSON");
  }
  Json body = Json::parse(request.body);
  if (!body.is_object()) throw Error(ErrorKind::kInvalid, "the request must be a JSON object");
  return body;
}

Json Handle(const query::Services& services, const Request& request, const Route& route,
            const std::string& warehouse, const Cancellation& cancel) {
  const catalog::Environment environment = Enter(services, request.caller, warehouse);
  instance::RefuseBorrowedRoot(services, environment);
  Call call{query::OpenContext(services, request.caller, environment, cancel), request};
  call.staged = catalog::ScopeOf(request.caller);
  const std::vector<std::string> segments = Split(request.path, '/');
  if (route.path.starts_with("namespaces/"))
    call.levels = Split(DecodeSegment(segments[2]), kLevelSeparator);
  if (route.path.ends_with("{table}") || route.path.ends_with("{view}"))
    call.leaf = DecodeSegment(segments.back());
  if (route.path.ends_with("{view}")) call.kind = catalog::ObjectKind::kView;
  try {
    call.body = ParseBody(request);
    return route.handler(call);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw Error(ErrorKind::kInvalid,
                fmt::format("the request is malformed: {}", what.substr(what.find(' ') + 1)));
  }
}

// Any error that isn't listed gives 500. That tells a client that its commit may have happened, so
// it keeps the files.
std::pair<int, const char*> StatusOf(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kUsage:
    case ErrorKind::kInvalid:
    case ErrorKind::kQuery:
    case ErrorKind::kNotFound:  // A 404 would tell the client that the table itself is missing.
      return {400, "BadRequestException"};
    case ErrorKind::kUnauthenticated:
      return {401, "NotAuthorizedException"};
    case ErrorKind::kForbidden:
      return {403, "ForbiddenException"};
    case ErrorKind::kConflict:
    case ErrorKind::kCommitConflict:
      return {409, "CommitFailedException"};
    case ErrorKind::kTooLarge:
      return {413, "BadRequestException"};
    case ErrorKind::kOutcomeUnknown:
      return {500, "CommitStateUnknownException"};
    default:
      return {500, "ServiceFailureException"};
  }
}

Reply ToReply(const Error& error, int status, const char* type) {
  const std::string message = error.message + (error.hint.empty() ? "" : "; ") + error.hint;
  return {status, DumpJson({{"error", {{"message", message}, {"type", type}, {"code", status}}}})};
}

}  // namespace

std::vector<std::string> Endpoints() {
  std::vector<std::string> endpoints;
  for (const Route& route : AllRoutes())
    endpoints.push_back(fmt::format("{} /v1/{{prefix}}/{}", route.method, route.path));
  return endpoints;
}

std::string_view OperationOf(const Request& request) {
  const Route* route = FindRoute(request);
  return route != nullptr ? route->operation : "none";
}

Reply Answer(const query::Services& services, const Request& request, const Cancellation& cancel) {
  const Route* route = FindRoute(request);
  if (route == nullptr) {
    throw TypedError(ErrorKind::kUsage, "UnsupportedOperationException",
                     "the catalog has no such route; `GET /v1/config` lists its endpoints", 406);
  }
  const std::string warehouse = WarehouseOf(request, *route);
  try {
    const Json result = Handle(services, request, *route, warehouse, cancel);
    return result.is_null() ? Reply{204} : Reply{200, DumpJson(result)};
  } catch (const Error& error) {
    access::AuditDenial(services.database, request.caller, EscapeControls(Prefix(warehouse, 200)),
                        route->operation, error);
    throw;
  }
}

Reply BusyReply() {
  const Error error(ErrorKind::kUnavailable, "the server has too many connections",
                    "try again, or raise LAKANA_SERVER__MAX_CONNECTIONS");
  return ToReply(error, TraitsOf(error.kind).http_status, "ServiceUnavailableException");
}

Reply ErrorReply() {
  try {
    throw;
  } catch (const TypedError& error) {
    return ToReply(error, error.status != 0 ? error.status : TraitsOf(error.kind).http_status,
                   error.type);
  } catch (...) {
    const Error error = CurrentError();
    const auto [status, type] = StatusOf(error.kind);
    return ToReply(error, status, type);
  }
}

}  // namespace lakana::rest
