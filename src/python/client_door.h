// The socket behind a task's `Client()`. Holding it is the credential, so no token leaves the
// worker.
#pragma once

#include <functional>
#include <thread>

#include "base/files.h"

namespace lakana::python {

class ClientDoor {
 public:
  // Runs `serve` with our end, on a thread.
  explicit ClientDoor(const std::function<void(int)>& serve);
  ClientDoor(const ClientDoor&) = delete;
  ClientDoor& operator=(const ClientDoor&) = delete;
  // Ends the socket, whoever has come to hold a copy, and waits for `serve`.
  ~ClientDoor();

  int tasks_end() const { return theirs_.get(); }

 private:
  Fd ours_;
  Fd theirs_;
  std::jthread server_;
};

}  // namespace lakana::python
