// One client's connection, with or without TLS.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "base/cancel.h"
#include "base/files.h"
#include "pgwire/protocol/messages.h"
#include "pgwire/protocol/tls.h"

namespace lakana::pgwire {

// Thrown when nothing more can be sent to the client. It isn't an Error, so that no handler of a
// statement's failure catches it.
struct Disconnected {};

class Link {
 public:
  // A client that reads nothing for `patience` while there is output is disconnected.
  Link(Fd socket, std::chrono::seconds patience);

  int socket() const { return socket_.get(); }
  bool IsLoopback() const;
  bool HasTls() const { return tls_.has_value(); }
  // Agrees to a TlsRequest.
  void StartTls(const TlsIdentity& identity, const Cancellation& cancel);

  // These wait for a message, and throw once `cancel` stops.
  FirstMessage ReceiveFirst(std::size_t most_bytes, const Cancellation& cancel);
  ClientMessage Receive(std::size_t most_bytes, const Cancellation& cancel);

  // Holds the messages that haven't been sent yet.
  std::string& output() { return output_; }
  // Sends all the output. Once `cancel` stops, it no longer waits for the client.
  void Flush(const Cancellation& cancel);
  void FlushIfFull(const Cancellation& cancel) {
    if (output_.size() >= kBufferBytes) Flush(cancel);
  }

 private:
  static constexpr std::size_t kBufferBytes = 64 << 10;

  template <typename Message>
  Message Await(std::optional<Message> (*take)(std::string_view&, std::size_t),
                std::size_t most_bytes, const Cancellation& cancel);
  // Repeats a call on the socket until it returns a positive number.
  std::size_t Persist(const std::function<ssize_t()>& call, short event,
                      const std::function<void()>& before_waiting);

  Fd socket_;
  const std::chrono::seconds patience_;
  std::optional<TlsSession> tls_;
  std::string input_;
  std::size_t taken_ = 0;  // How many bytes of `input_` have been parsed.
  std::string output_;
};

}  // namespace lakana::pgwire
