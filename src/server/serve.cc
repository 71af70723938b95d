#include "server/serve.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <thread>

#include <fmt/format.h>

#include "access/tokens.h"
#include "db/facts.h"
#include "instance/instance.h"
#include "pgwire/sql_server.h"
#include "platform/sockets.h"
#include "server/page.h"
#include "server/service.h"

namespace lakana::server {
namespace {

constexpr const char* kTokenFile = "admin-token";
constexpr int64_t kSocketConnections = 64;
// libmicrohttpd keeps counts and seconds in narrow integers.
constexpr int64_t kMostCount = 1'000'000;
constexpr Millis kHousekeeping{100};

std::string ReadPem(const std::string& path, std::string_view setting) {
  if (path.empty())
    throw Error(ErrorKind::kUsage, fmt::format("TLS also needs LAKANA_SERVER__{}", setting));
  std::string text;
  try {
    text = ReadFile(path);
  } catch (const Error& error) {
    throw Error(ErrorKind::kUsage, fmt::format("LAKANA_SERVER__{}: {}", setting, error.message));
  }
  if (!text.empty()) return text;
  throw Error(ErrorKind::kUsage, fmt::format("LAKANA_SERVER__{}: {} is empty", setting, path));
}

// This happens once per instance. Deleting the file or revoking the token doesn't create another.
fs::path WriteFirstToken(instance::Instance& instance) {
  const query::Services services = instance.services();
  std::string token;
  services.database.Write([&](db::Transaction& tx) {
    token.clear();
    if (db::FindFact(tx, "first_token")) return;
    const access::Caller admin = access::GetCaller(tx, access::kAdmin);
    const access::Token issued = access::IssueToken(
        tx, admin, access::GetPrincipal(tx, admin, admin.name), "first-start", std::nullopt);
    db::SetFact(tx, "first_token", issued.id);
    token = issued.text;
  });
  if (token.empty()) return {};
  fs::path file = services.folder / kTokenFile;
  fs::remove(file);
  WriteAll(OpenFile(file, O_WRONLY | O_CREAT | O_EXCL, 0600).get(), token + "\n", file.native());
  Sync(file);
  Sync(services.folder);
  return file;
}

bool AwaitByte(int socket) {
  char byte = 0;
  ssize_t count = 0;
  while ((count = ::read(socket, &byte, 1)) < 0 && errno == EINTR) {
  }
  return count == 1;
}

// Sends one end of a new socket pair over `control`, and returns the other. Never blocks on a peer
// that doesn't read.
Fd SendConnection(int control) {
  auto [ours, theirs] = SocketPair();
  if (!SendDescriptors(control, {theirs.get()}, IfFull::kFail))
    throw SystemError("can't hand over a connection");
  return std::move(ours);
}

}  // namespace

void ServePort(instance::Instance& instance, Fd listener, Fd sql_listener, const Cancellation& stop,
               const std::function<void(const Started&)>& announce) {
  const Settings& settings = instance.services().settings;
  HttpOptions options;
  options.listener = std::move(listener);
  options.max_connections = std::min(settings.server_max_connections, kMostCount);
  options.idle_seconds = std::min(settings.server_idle_timeout, kMostCount);
  Started started{!settings.server_tls_certificate.empty() || !settings.server_tls_key.empty()};
  if (started.has_tls) {
    options.tls_certificate = ReadPem(settings.server_tls_certificate, "TLS_CERTIFICATE");
    options.tls_key = ReadPem(settings.server_tls_key, "TLS_KEY");
  }
  Service service(instance);
  const auto sign_in = SignInByToken(instance);
  Page page(settings, *sign_in, [&](HttpHead head) { return service.Open(std::move(head)); });
  pgwire::SqlServerOptions sql_options{std::move(sql_listener), options.tls_certificate,
                                       options.tls_key};
  const HttpServer server(std::move(options),
                          [&](HttpHead head) { return page.Open(std::move(head)); });
  std::optional<pgwire::SqlServer> sql_server;
  if (sql_options.listener) {
    sql_server.emplace(instance.services(),
                       pgwire::QuerySlots{service.active_queries(), settings.server_max_queries},
                       std::move(sql_options));
  }
  started.token_file = WriteFirstToken(instance);
  announce(started);
  while (!stop.Cancelled()) {
    std::this_thread::sleep_for(kHousekeeping);
    instance.ForgetEndedRuns();
  }
}

void ServeSocket(instance::Instance& instance, const access::Caller& caller,
                 const std::string& environment, int control) {
  if (!AwaitByte(control)) return;  // Most tasks never ask for a connection.
  Service service(instance, caller, environment);
  HttpOptions options;
  options.max_connections = kSocketConnections;
  HttpServer server(std::move(options),
                    [&](HttpHead head) { return service.Open(std::move(head)); });
  do {
    server.Adopt(SendConnection(control));
    instance.ForgetEndedRuns();
  } while (AwaitByte(control));
}

}  // namespace lakana::server
