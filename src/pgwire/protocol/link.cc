#include "pgwire/protocol/link.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "pgwire/protocol/sql_error.h"
#include "platform/sockets.h"

namespace lakana::pgwire {

Link::Link(Fd socket, std::chrono::seconds patience)
    : socket_(std::move(socket)), patience_(patience) {
  const int on = 1;
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // A session may be idle for ever, so only this finds out that its client's machine is gone.
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  if (::fcntl(socket_.get(), F_SETFL, O_NONBLOCK) != 0) throw SystemError("can't use a connection");
}

bool Link::IsLoopback() const {
  sockaddr_storage peer{};
  socklen_t size = sizeof peer;
  if (::getpeername(socket(), reinterpret_cast<sockaddr*>(&peer), &size) != 0) return false;
  if (peer.ss_family == AF_INET)
    return ntohl(reinterpret_cast<sockaddr_in*>(&peer)->sin_addr.s_addr) >> 24U == IN_LOOPBACKNET;
  const in6_addr& address = reinterpret_cast<sockaddr_in6*>(&peer)->sin6_addr;
  return peer.ss_family == AF_INET6 &&
         (IN6_IS_ADDR_LOOPBACK(&address) ||
          (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET));
}

size_t Link::Persist(const std::function<ssize_t()>& call, short event,
                     const std::function<void()>& before_waiting) {
  constexpr int kWaitMillis = 200;
  while (true) {
    const ssize_t count = call();
    if (count > 0) return count;
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) throw Disconnected();
    before_waiting();
    if (tls_) event = tls_->WantsToWrite() ? POLLOUT : POLLIN;
    pollfd polled{socket(), event};
    ::poll(&polled, 1, kWaitMillis);
  }
}

void Link::StartTls(const TlsIdentity& identity, const Cancellation& cancel) {
  // Someone between the two ends could have added such bytes, which would then pass as encrypted.
  if (taken_ < input_.size())
    throw SqlError(sqlstate::kProtocolViolation, "unencrypted bytes follow the request for TLS");
  output_ += 'S';
  Flush(cancel);
  TlsSession& tls = tls_.emplace(identity, socket());
  Persist([&] { return tls.Handshake(); }, POLLIN,
          [&] {
            if (cancel.Stopped()) throw Disconnected();
          });
}

template <typename Message>
Message Link::Await(std::optional<Message> (*take)(std::string_view&, size_t), size_t most_bytes,
                    const Cancellation& cancel) {
  std::array<char, 16 << 10> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const auto receive = [&] {
    return tls_ ? tls_->Receive(block.data(), block.size())
                : ::recv(socket(), block.data(), block.size(), 0);
  };
  while (true) {
    cancel.Check();
    std::string_view rest = std::string_view(input_).substr(taken_);
    if (std::optional<Message> message = take(rest, most_bytes)) {
      taken_ = input_.size() - rest.size();
      return std::move(*message);
    }
    input_.erase(0, std::exchange(taken_, 0));
    if (input_.empty() && input_.capacity() > kBufferBytes) input_.shrink_to_fit();
    input_.append(block.data(), Persist(receive, POLLIN, [&] { cancel.Check(); }));
  }
}

FirstMessage Link::ReceiveFirst(size_t most_bytes, const Cancellation& cancel) {
  return Await(TakeFirstMessage, most_bytes, cancel);
}

ClientMessage Link::Receive(size_t most_bytes, const Cancellation& cancel) {
  return Await(TakeMessage, most_bytes, cancel);
}

void Link::Flush(const Cancellation& cancel) {
  for (std::string_view rest = output_; !rest.empty();) {
    const SteadyClock::time_point start = SteadyClock::now();
    rest.remove_prefix(Persist(
        [&] { return tls_ ? tls_->Send(rest) : SendSome(socket(), rest); }, POLLOUT,
        [&] {
          const auto waited = std::chrono::floor<std::chrono::seconds>(SteadyClock::now() - start);
          if (cancel.Stopped() || waited >= patience_) throw Disconnected();
        }));
  }
  output_.clear();
  if (output_.capacity() > 4 * kBufferBytes) output_.shrink_to_fit();
}

}  // namespace lakana::pgwire
