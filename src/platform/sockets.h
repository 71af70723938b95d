// Sockets. Descriptors close on exec, and sending to a closed peer raises no SIGPIPE.
#pragma once

#include <poll.h>

#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/files.h"

namespace lakana {

// The event to poll for to learn that the peer has closed its socket, or shut down its sending
// side.
inline constexpr short kPollPeerClosed = POLLRDHUP;

// Returns two connected stream sockets.
std::pair<Fd, Fd> SocketPair();
// Returns two connected sockets that preserve message boundaries.
std::pair<Fd, Fd> MessageSocketPair();

// Returns an unbound stream socket of an address family. On failure, it is empty and errno is set.
Fd StreamSocket(int family);
// Waits for a connection. The result is empty once `listener` has been shut down.
Fd Accept(int listener);

// Waits at most `longest` until a read of any kind of descriptor wouldn't block.
bool IsReadable(int fd, Millis longest = {});

// Returns what `send` does.
ssize_t SendSome(int socket, std::string_view bytes);
// Returns false if the peer is gone.
bool SendAll(int socket, std::string_view bytes);

enum class IfFull : bool { kWait, kFail };
// Sends `descriptors` along with `bytes`, which must not be empty. On failure, returns false with
// errno set.
bool SendDescriptors(int socket, const std::vector<int>& descriptors, IfFull if_full,
                     std::string_view bytes = {"\0", 1});
// Receives one descriptor that was sent with one byte. The result is empty if the peer is gone.
Fd ReceiveDescriptor(int socket);

}  // namespace lakana
