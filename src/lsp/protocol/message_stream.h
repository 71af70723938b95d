// The protocol's framing: each message is a `Content-Length` header and that many bytes of JSON.
#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "base/json_fwd.h"

namespace lakana::lsp {

class MessageStream {
 public:
  MessageStream(int input, int output) : input_(input), output_(output) {}

  // Returns the next message, or nothing if no more bytes came for `longest`. A message that can't
  // be parsed is a discarded value, and the stream goes on at the next header.
  std::optional<Json> Receive(Millis longest);
  // Whether the input has ended.
  bool ended() const { return ended_; }

  void Send(Json message) const;

 private:
  // Takes one message's body from the buffer, if it is whole. A bad header gives an empty body.
  std::optional<std::string> TakeBody();

  const int input_;
  const int output_;
  std::string buffer_;
  bool ended_ = false;
};

}  // namespace lakana::lsp
