#include "platform/sockets.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace lakana {
namespace {

std::pair<Fd, Fd> SocketPairOfType(int type) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw SystemError("can't make a socket");
  return {Fd(ends[0]), Fd(ends[1])};
}

// A message of `size` bytes, with room for `count` descriptors.
struct DescriptorMessage {
  DescriptorMessage(char* bytes, size_t size, size_t count)
      : data{bytes, size}, control(CMSG_SPACE(count * sizeof(int))) {}

  iovec data;
  std::vector<char> control;
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

}  // namespace

std::pair<Fd, Fd> SocketPair() { return SocketPairOfType(SOCK_STREAM); }

std::pair<Fd, Fd> MessageSocketPair() { return SocketPairOfType(SOCK_SEQPACKET); }

Fd StreamSocket(int family) { return Fd(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

Fd Accept(int listener) {
  while (true) {
    Fd connection(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (connection || errno == EINVAL) return connection;
    if (errno != EINTR && errno != ECONNABORTED) throw SystemError("can't accept a connection");
  }
}

bool IsReadable(int fd, Millis longest) {
  pollfd polled{fd, POLLIN};
  return ::poll(&polled, 1, static_cast<int>(longest.count())) > 0;
}

ssize_t SendSome(int socket, std::string_view bytes) {
  return ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

bool SendAll(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = SendSome(socket, bytes);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

bool SendDescriptors(int socket, const std::vector<int>& descriptors, IfFull if_full,
                     std::string_view bytes) {
  DescriptorMessage message(const_cast<char*>(bytes.data()), bytes.size(), descriptors.size());
  const size_t size = descriptors.size() * sizeof(int);
  auto* control = static_cast<cmsghdr*>(message.header.msg_control);
  *control = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(control), descriptors.data(), size);
  const int flags = MSG_NOSIGNAL | (if_full == IfFull::kFail ? MSG_DONTWAIT : 0);
  while (::sendmsg(socket, &message.header, flags) < 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

Fd ReceiveDescriptor(int socket) {
  char byte = 0;
  DescriptorMessage message(&byte, 1, 1);
  if (::recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) <= 0) return {};
  const cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  int fd = -1;
  if (control != nullptr) std::memcpy(&fd, CMSG_DATA(control), sizeof fd);
  return Fd(fd);
}

}  // namespace lakana
