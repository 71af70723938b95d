#include "engine/channel.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace lakana::engine {
namespace {

constexpr size_t kHeaderSize = 1 + sizeof(size_t);

bool ReceiveExactly(int socket, std::string& bytes) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::recv(socket, bytes.data() + done, bytes.size() - done, 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += count;
  }
  return true;
}

// One byte of data, with room for one descriptor.
struct DescriptorMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

}  // namespace

std::pair<Fd, Fd> SocketPair() {
  std::array<int, 2> fds{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0) {
    throw SystemError("can't reach the SQL engine");
  }
  return {Fd(fds[0]), Fd(fds[1])};
}

bool SendMessage(int socket, MessageKind kind, std::string_view body) {
  const size_t size = body.size();
  std::string frame(kHeaderSize, static_cast<char>(kind));
  std::memcpy(&frame[1], &size, sizeof size);
  frame += body;
  for (size_t done = 0; done < frame.size();) {
    const ssize_t count = ::send(socket, frame.data() + done, frame.size() - done, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += count;
  }
  return true;
}

std::optional<Message> ReceiveMessage(int socket) {
  std::string header(kHeaderSize, '\0');
  if (!ReceiveExactly(socket, header)) return std::nullopt;
  size_t size = 0;
  std::memcpy(&size, &header[1], sizeof size);
  Message message{static_cast<MessageKind>(header[0]), std::string(size, '\0')};
  if (!ReceiveExactly(socket, message.body)) return std::nullopt;
  return message;
}

bool SendDescriptor(int socket, int fd) {
  DescriptorMessage message;
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  control->cmsg_len = CMSG_LEN(sizeof fd);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(control), &fd, sizeof fd);
  while (::sendmsg(socket, &message.header, MSG_NOSIGNAL) < 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

Fd ReceiveDescriptor(int socket) {
  DescriptorMessage message;
  if (::recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) <= 0) return {};
  const cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  int fd = -1;
  if (control != nullptr) std::memcpy(&fd, CMSG_DATA(control), sizeof fd);
  return Fd(fd);
}

}  // namespace lakana::engine
