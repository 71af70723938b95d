// Keeps other sites from driving a server through a visitor's browser.
#pragma once

#include <string_view>

#include "server/http_server.h"

namespace lakana::server {

// `names` is LAKANA_SERVER__HOST_NAMES. Both throw kForbidden.

// A site can point a name of its own at us, but not `localhost` or an IP address.
void RequireKnownHost(const HttpHead& head, std::string_view names);
// A request without an Origin passes. One of `names` passes too, as a proxy may rewrite Host.
void RequireOwnOrigin(const HttpHead& head, std::string_view names);

}  // namespace lakana::server
