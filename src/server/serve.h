// The ways in to an instance: a port, for whoever has a token, and sockets that a child inherits.
#pragma once

#include <functional>
#include <string>

#include "api/operation.h"
#include "server/http_server.h"

namespace lakana::server {

struct Started {
  bool has_tls = false;
  std::filesystem::path token_file;  // The first admin's, if this start wrote it.
};

// Calls `announce` once requests are answered, and answers them until that has returned and `stop`
// has come.
void ServePort(api::Instance& instance, Fd listener, const Cancellation& stop,
               const std::function<void(const Started&)>& announce);

// Each byte that arrives on the Unix socket `control` is answered with a new connection, whose
// requests are `caller`'s. Returns, and closes them all, once it ends or is shut down.
// The other side is sdk/lakana/_connections.py.
void ServeSocket(api::Instance& instance, const access::Caller& caller,
                 const std::string& environment, int control);

}  // namespace lakana::server
