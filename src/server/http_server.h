// HTTP/1.1 through libmicrohttpd, which is loaded on first use. Each connection has a thread.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/cancel.h"
#include "base/files.h"
#include "base/libraries/http.h"

namespace lakana::server {

struct HttpHead {
  std::string method;
  std::string path;   // Still percent-encoded.
  std::string query;  // Still percent-encoded.
  HttpHeaders headers;
  bool is_over_limit = false;  // Whether the request's connection is over the connection limit.

  // Returns "" if the header is absent.
  std::string Header(const std::string& name) const;
};

struct HttpReply {
  int status = 200;
  HttpHeaders headers;
  std::string body;
  Fd file;  // If set, a regular file that is streamed after the body.
};

// One request. Its methods don't throw.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // If this returns a reply, it is sent without reading the body.
  virtual std::optional<HttpReply> Begin() = 0;
  // Returning false drops the connection.
  virtual bool Receive(std::string_view bytes) = 0;
  // `cancel` is triggered when the client disconnects or the server stops.
  virtual HttpReply Finish(const Cancellation& cancel) = 0;
};

struct HttpOptions {
  Fd listener;                  // Without a listener, connections come only from Adopt.
  std::string tls_certificate;  // The certificate and the key are PEM text.
  std::string tls_key;
  std::int64_t max_connections = 0;
  std::int64_t idle_seconds = 0;  // 0 for no limit.
};

class HttpServer {
 public:
  using Handler = std::function<std::unique_ptr<Exchange>(HttpHead)>;

  HttpServer(HttpOptions options, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Cancels the requests, and waits for them.
  ~HttpServer();

  void Adopt(Fd connection);

 private:
  class Daemon;
  std::unique_ptr<Daemon> daemon_;
};

struct Listener {
  Fd socket;
  int port = 0;
  bool is_loopback = false;
};

// Port 0 chooses a free port. `option` is the one that errors name.
Listener Listen(const std::string& host, std::int64_t port, std::string_view option = "--port");

}  // namespace lakana::server
