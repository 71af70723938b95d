// The server's side of TLS, through GnuTLS, which is loaded on first use.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <string_view>

struct gnutls_certificate_credentials_st;
struct gnutls_session_int;

namespace lakana::pgwire {

// Thread-safe.
class TlsIdentity {
 public:
  // Both are PEM text. Throws kUsage.
  TlsIdentity(std::string certificate, std::string key);
  TlsIdentity(const TlsIdentity&) = delete;
  TlsIdentity& operator=(const TlsIdentity&) = delete;
  ~TlsIdentity();

 private:
  friend class TlsSession;

  gnutls_certificate_credentials_st* credentials_ = nullptr;
};

// Works on a socket that doesn't block. Its methods return -1 and set errno as `recv` and `send`
// do. After EAGAIN, wait for the socket and repeat the call.
class TlsSession {
 public:
  TlsSession(const TlsIdentity& identity, int socket);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  ~TlsSession();

  // Returns 1 once the handshake is done.
  ssize_t Handshake();
  ssize_t Receive(char* buffer, std::size_t size);
  ssize_t Send(std::string_view bytes);
  // Whether the call that gave EAGAIN waits to write, and not to read.
  bool WantsToWrite() const;

 private:
  gnutls_session_int* session_ = nullptr;
};

}  // namespace lakana::pgwire
