#include "server/http_server.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/libraries/shared_library.h"
#include "base/lookup.h"
#include "base/text.h"
#include "platform/sockets.h"

namespace lakana::server {
namespace {

// The size of the buffer for a request's line and headers.
constexpr intptr_t kConnectionMemory = 64 << 10;
// This many connections over the limit are still accepted, only to be sent an error.
constexpr intptr_t kSpareConnections = 64;
constexpr size_t kStreamBlock = 128 << 10;

// clang-format off
#define LAKANA_MHD_FUNCTIONS(X)                                                               \
  X(add_connection) X(add_response_header) X(create_response_from_buffer)                     \
  X(create_response_from_callback) X(destroy_response) X(get_connection_info)                 \
  X(get_connection_values) X(queue_response) X(start_daemon) X(stop_daemon)
// clang-format on

struct MhdLibrary {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define LAKANA_DECLARE(name) decltype(&MHD_##name) name = nullptr;
  LAKANA_MHD_FUNCTIONS(LAKANA_DECLARE)
#undef LAKANA_DECLARE

  MhdLibrary() {
    const SharedLibrary file("libmicrohttpd.so.12", "libmicrohttpd",
                             "install it: Debian's package is libmicrohttpd12");
#define LAKANA_LOAD(name) file.Load("MHD_" #name, name);
    LAKANA_MHD_FUNCTIONS(LAKANA_LOAD)
#undef LAKANA_LOAD
  }
};

const MhdLibrary& Mhd() {
  static const MhdLibrary kLibrary;
  return kLibrary;
}

ssize_t StreamReply(void* context, uint64_t position, char* buffer, size_t size) {
  const auto& reply = *static_cast<HttpReply*>(context);
  if (position < reply.body.size())
    return static_cast<ssize_t>(reply.body.copy(buffer, size, position));
  const ssize_t count =
      ::pread(reply.file.get(), buffer, size, static_cast<off_t>(position - reply.body.size()));
  return count > 0 ? count : MHD_CONTENT_READER_END_WITH_ERROR;
}

MHD_Result Send(MHD_Connection* connection, HttpReply reply) {
  const int status = reply.status;
  const HttpHeaders headers = std::move(reply.headers);
  MHD_Response* response = nullptr;
  if (struct stat file{}; reply.file && ::fstat(reply.file.get(), &file) == 0) {
    const uint64_t size = reply.body.size() + file.st_size;
    response = Mhd().create_response_from_callback(
        size, kStreamBlock, StreamReply, new HttpReply(std::move(reply)),
        [](void* context) { delete static_cast<HttpReply*>(context); });
  } else if (!reply.file) {
    response = Mhd().create_response_from_buffer(reply.body.size(), reply.body.data(),
                                                 MHD_RESPMEM_MUST_COPY);
  }
  if (response == nullptr) return MHD_NO;
  for (const auto& [name, value] : headers)
    Mhd().add_response_header(response, name.c_str(), value.c_str());
  Mhd().add_response_header(response, "x-content-type-options", "nosniff");
  const MHD_Result result = Mhd().queue_response(connection, status, response);
  Mhd().destroy_response(response);
  return result;
}

HttpHeaders HeadersOf(MHD_Connection* connection) {
  HttpHeaders headers;
  Mhd().get_connection_values(
      connection, MHD_HEADER_KIND,
      [](void* all, MHD_ValueKind, const char* name, const char* value) {
        static_cast<HttpHeaders*>(all)->emplace(AsciiLower(name), value != nullptr ? value : "");
        return MHD_YES;
      },
      &headers);
  return headers;
}

}  // namespace

// Cancels the work of clients that have left. Its thread sleeps while there is no work.
class HangupWatch {
 public:
  HttpReply Finish(Exchange& exchange, int socket, const Cancellation& stopping) {
    Cancellation cancel(&stopping);
    if (const std::scoped_lock lock(mutex_); watched_.emplace(socket, &cancel).second && is_asleep_)
      has_work_.notify_one();
    HttpReply reply = exchange.Finish(cancel);
    const std::scoped_lock lock(mutex_);
    watched_.erase(socket);
    return reply;
  }

 private:
  void Watch(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      is_asleep_ = true;
      has_work_.wait(lock, stop, [&] { return !watched_.empty(); });
      is_asleep_ = false;
      has_work_.wait_for(lock, stop, kCancelPoll, [] { return false; });
      for (const auto& [socket, cancel] : watched_) {
        pollfd state{socket, kPollPeerClosed};
        if (::poll(&state, 1, 0) > 0) cancel->Cancel();
      }
    }
  }

  std::mutex mutex_;  // Guards all below.
  std::condition_variable_any has_work_;
  std::map<int, Cancellation*> watched_;
  bool is_asleep_ = false;
  std::jthread thread_{[this](const std::stop_token& stop) { Watch(stop); }};
};

class HttpServer::Daemon {
 public:
  Daemon(HttpOptions options, Handler handler)
      : options_(std::move(options)), handler_(std::move(handler)) {
    const auto address = [](auto* function) { return reinterpret_cast<intptr_t>(function); };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    std::vector<MHD_OptionItem> items = {
        {MHD_OPTION_CONNECTION_LIMIT, options_.max_connections + kSpareConnections},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionMemory},
        {MHD_OPTION_CONNECTION_TIMEOUT, options_.idle_seconds},
        {MHD_OPTION_NOTIFY_CONNECTION, address(&OnConnection), this},
        {MHD_OPTION_URI_LOG_CALLBACK, address(&OnTarget), this},
        {MHD_OPTION_NOTIFY_COMPLETED, address(&OnEnd), this}};
    if (options_.listener) {
      // The daemon closes its copy.
      items.push_back(
          {MHD_OPTION_LISTEN_SOCKET, ::fcntl(options_.listener.get(), F_DUPFD_CLOEXEC, 0)});
    } else {
      flags |= MHD_USE_NO_LISTEN_SOCKET;
    }
    const bool has_tls = !options_.tls_key.empty();
    std::string priorities = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";
    if (has_tls) {
      flags |= MHD_USE_TLS;
      items.push_back({MHD_OPTION_HTTPS_MEM_CERT, 0, options_.tls_certificate.data()});
      items.push_back({MHD_OPTION_HTTPS_MEM_KEY, 0, options_.tls_key.data()});
      items.push_back({MHD_OPTION_HTTPS_PRIORITIES, 0, priorities.data()});
    }
    items.push_back({MHD_OPTION_END});
    daemon_ = Mhd().start_daemon(flags, 0, nullptr, nullptr, OnRequest, this, MHD_OPTION_ARRAY,
                                 items.data(), MHD_OPTION_END);
    if (daemon_ != nullptr) return;
    if (!has_tls) throw SystemError("can't start serving");
    throw Error(ErrorKind::kUsage, "the TLS certificate and key can't be used",
                "both must be PEM and belong together, and the key can't have a passphrase");
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() {
    stopping_.Cancel();
    Mhd().stop_daemon(daemon_);
  }

  void Adopt(const Fd& connection) {
    // The daemon closes its copy, even if it refuses the connection.
    const int copy = ::fcntl(connection.get(), F_DUPFD_CLOEXEC, 0);
    const sockaddr nowhere{AF_UNIX};
    if (copy >= 0) Mhd().add_connection(daemon_, copy, &nowhere, sizeof nowhere);
  }

 private:
  struct Request {
    // The target as it was sent, since the library's own decoding would lose `%2F`.
    std::string target;
    std::unique_ptr<Exchange> exchange;
  };

  // A connection past the limit is marked by a context that isn't null.
  static void OnConnection(void* self, MHD_Connection* /*connection*/, void** context,
                           MHD_ConnectionNotificationCode code) {
    auto& daemon = *static_cast<Daemon*>(self);
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
      if (*context == nullptr) --daemon.connections_;
    } else if (++daemon.connections_ > daemon.options_.max_connections) {
      --daemon.connections_;
      *context = self;
    }
  }

  static void* OnTarget(void* /*self*/, const char* target, MHD_Connection* /*connection*/) {
    return new Request{target != nullptr ? target : ""};
  }

  static void OnEnd(void* /*self*/, MHD_Connection* /*connection*/, void** request,
                    MHD_RequestTerminationCode /*code*/) {
    delete static_cast<Request*>(std::exchange(*request, nullptr));
  }

  // Called for the head, then for each part of the body, and then once more.
  static MHD_Result OnRequest(void* self, MHD_Connection* connection, const char* /*path*/,
                              const char* method, const char* /*version*/, const char* part,
                              size_t* size, void** context) {
    auto& daemon = *static_cast<Daemon*>(self);
    auto& request = *static_cast<Request*>(*context);
    try {
      if (!request.exchange) return daemon.Begin(connection, method, request);
      if (*size > 0)
        return request.exchange->Receive({part, std::exchange(*size, 0)}) ? MHD_YES : MHD_NO;
      const int socket =
          Mhd().get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
      return Send(connection, daemon.watch_.Finish(*request.exchange, socket, daemon.stopping_));
    } catch (...) {
      return MHD_NO;  // An exception mustn't pass through the library.
    }
  }

  MHD_Result Begin(MHD_Connection* connection, const char* method, Request& request) {
    const size_t mark = request.target.find('?');
    HttpHead head{method, request.target.substr(0, mark)};
    if (mark != std::string::npos) head.query = request.target.substr(mark + 1);
    head.headers = HeadersOf(connection);
    head.is_over_limit =
        Mhd().get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context !=
        nullptr;
    request.exchange = handler_(std::move(head));
    std::optional<HttpReply> refusal = request.exchange->Begin();
    if (!refusal) return MHD_YES;
    refusal->headers["connection"] = "close";
    return Send(connection, std::move(*refusal));
  }

  HttpOptions options_;
  Handler handler_;
  Cancellation stopping_;
  HangupWatch watch_;
  std::atomic<int64_t> connections_ = 0;
  MHD_Daemon* daemon_ = nullptr;
};

std::string HttpHead::Header(const std::string& name) const { return ValueOrEmpty(headers, name); }

HttpServer::HttpServer(HttpOptions options, Handler handler)
    : daemon_(std::make_unique<Daemon>(std::move(options), std::move(handler))) {}

HttpServer::~HttpServer() = default;

void HttpServer::Adopt(Fd connection) { daemon_->Adopt(connection); }

Listener Listen(const std::string& host, int64_t port, std::string_view option) {
  constexpr int64_t kHighestPort = 65'535;
  if (port < 0 || port > kHighestPort)
    throw Error(ErrorKind::kUsage, fmt::format("`{}` must be from 0 to {}", option, kHighestPort));
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
    throw Error(ErrorKind::kUsage,
                fmt::format("can't listen on `{}`: {}", host, ::gai_strerror(code)),
                "give `--host` an address of this machine, or 0.0.0.0 for all of them");
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, ::freeaddrinfo);
  Listener listener{StreamSocket(found->ai_family)};
  const int fd = listener.socket.get();
  const int on = 1;
  if (::fcntl(fd, F_SETFL, O_NONBLOCK) != 0 ||
      ::setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(fd, found->ai_addr, found->ai_addrlen) != 0 || ::listen(fd, SOMAXCONN) != 0) {
    const ErrorKind kind = errno == EADDRINUSE ? ErrorKind::kConflict : ErrorKind::kUsage;
    throw Error(kind, SystemError(fmt::format("can't listen on {} port {}", host, port)).message,
                fmt::format("choose another `--host` or `{}`", option));
  }
  ::getsockname(fd, found->ai_addr, &found->ai_addrlen);
  std::array<char, NI_MAXHOST> address{};
  std::array<char, NI_MAXSERV> service{};
  ::getnameinfo(found->ai_addr, found->ai_addrlen, address.data(), address.size(), service.data(),
                service.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string_view bound = address.data();
  listener.port = static_cast<int>(ParseInteger(service.data()).value_or(0));
  listener.is_loopback = bound.starts_with("127.") || bound == "::1";
  return listener;
}

}  // namespace lakana::server
