// The wire between a worker and its engine process. Private to this folder.
//
// The worker opens a session by sending one end of a socket pair over the control socket. A session
// carries one request and then its reply, again and again. Shutting down the worker's sending side
// interrupts the session's query; closing the control socket ends the process.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lakana::engine {

inline constexpr int kControlFd = 3;

enum class MessageKind : char {
  kSyntaxTree = 'T',  // Requests hold SQL.
  kDescribe = 'D',
  kExecute = 'X',
  kOpen = 'O',  // Starts a query, whose rows the session then gives to kFetch requests.
  kFetch = 'F',
  kDescribeParameters = 'P',
  kBind = 'V',         // Sets a variable. It holds the name, a space, and a JSON array of texts.
  kOpenBatches = 'B',  // Starts a query. The reply, and that to each later kFetch, is a Batch.
  kResult = 'R',       // Other replies hold JSON.
  kError = 'E',
};

struct Message {
  MessageKind kind;
  std::string body;
};

// These functions return false, or an empty value, when the other side is gone.
bool SendMessage(int socket, MessageKind kind, std::string_view body);
std::optional<Message> ReceiveMessage(int socket);

}  // namespace lakana::engine
