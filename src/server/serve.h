// Serves an instance on a port, for callers with a token, or on sockets that a child inherits.
#pragma once

#include <functional>
#include <string>

#include "api/operation.h"
#include "server/http_server.h"

namespace lakana::server {

struct Started {
  bool has_tls = false;
  // The file with the first admin's token, if this start wrote it.
  std::filesystem::path token_file;
};

// Calls `announce` once the server is ready. Serves until `announce` has returned and `stop` is
// cancelled. `sql_listener` is empty if there is no SQL port.
void ServePort(instance::Instance& instance, Fd listener, Fd sql_listener, const Cancellation& stop,
               const std::function<void(const Started&)>& announce);

// Answers each byte that arrives on the Unix socket `control` with a new connection, whose requests
// act as `caller`. Once `control` is closed or shut down, closes all connections and returns. The
// other side is sdk/lakana/_connections.py.
void ServeSocket(instance::Instance& instance, const access::Caller& caller,
                 const std::string& environment, int control);

}  // namespace lakana::server
