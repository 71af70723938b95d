#include "python/client_door.h"

#include <sys/socket.h>

#include <array>

#include "base/error.h"
#include "base/log.h"

namespace lakana::python {

ClientDoor::ClientDoor(const std::function<void(int)>& serve) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw SystemError("can't make a socket");
  ours_ = Fd(ends[0]);
  theirs_ = Fd(ends[1]);
  server_ = std::jthread([serve, socket = ours_.get()] {
    try {
      serve(socket);
    } catch (...) {
      LogWarning("a task's `Client()` is cut off: " + CurrentError().message);
    }
    ::shutdown(socket, SHUT_RDWR);
  });
}

ClientDoor::~ClientDoor() { ::shutdown(ours_.get(), SHUT_RDWR); }

}  // namespace lakana::python
