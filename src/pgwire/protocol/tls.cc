#include "pgwire/protocol/tls.h"

#include <gnutls/gnutls.h>

#include <cerrno>

#include "base/error.h"
#include "base/libraries/shared_library.h"

namespace lakana::pgwire {
namespace {

// clang-format off
#define LAKANA_GNUTLS_FUNCTIONS(X)                                                             \
  X(bye) X(certificate_allocate_credentials) X(certificate_free_credentials)                   \
  X(certificate_set_x509_key_mem) X(credentials_set) X(deinit) X(handshake) X(init)            \
  X(priority_set_direct) X(record_get_direction) X(record_recv) X(record_send)                 \
  X(transport_set_int2)
// clang-format on

struct GnuTlsLibrary {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define LAKANA_DECLARE(name) decltype(&gnutls_##name) name = nullptr;
  LAKANA_GNUTLS_FUNCTIONS(LAKANA_DECLARE)
#undef LAKANA_DECLARE

  GnuTlsLibrary() {
    const SharedLibrary file("libgnutls.so.30", "GnuTLS",
                             "install it: Debian's package is libgnutls30");
#define LAKANA_LOAD(name) file.Load("gnutls_" #name, name);
    LAKANA_GNUTLS_FUNCTIONS(LAKANA_LOAD)
#undef LAKANA_LOAD
  }
};

const GnuTlsLibrary& GnuTls() {
  static const GnuTlsLibrary kLibrary;
  return kLibrary;
}

gnutls_datum_t DatumOf(std::string& text) {
  return {reinterpret_cast<unsigned char*>(text.data()), static_cast<unsigned>(text.size())};
}

ssize_t WithErrno(ssize_t result) {
  if (result >= 0) return result;
  errno = result == GNUTLS_E_AGAIN || result == GNUTLS_E_INTERRUPTED ? EAGAIN : EPROTO;
  return -1;
}

}  // namespace

TlsIdentity::TlsIdentity(std::string certificate, std::string key) {
  const gnutls_datum_t chain = DatumOf(certificate);
  const gnutls_datum_t secret = DatumOf(key);
  if (GnuTls().certificate_allocate_credentials(&credentials_) < 0) throw std::bad_alloc();
  if (GnuTls().certificate_set_x509_key_mem(credentials_, &chain, &secret, GNUTLS_X509_FMT_PEM) >=
      0)
    return;
  GnuTls().certificate_free_credentials(credentials_);
  throw Error(ErrorKind::kUsage, "the SQL port can't use the TLS certificate and key");
}

TlsIdentity::~TlsIdentity() { GnuTls().certificate_free_credentials(credentials_); }

TlsSession::TlsSession(const TlsIdentity& identity, int socket) {
  const GnuTlsLibrary& tls = GnuTls();
  if (tls.init(&session_, GNUTLS_SERVER | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) < 0)
    throw std::bad_alloc();
  // If either of these fails, so does the handshake.
  tls.priority_set_direct(session_, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1", nullptr);
  tls.credentials_set(session_, GNUTLS_CRD_CERTIFICATE, identity.credentials_);
  tls.transport_set_int2(session_, socket, socket);
}

TlsSession::~TlsSession() {
  GnuTls().bye(session_, GNUTLS_SHUT_WR);
  GnuTls().deinit(session_);
}

ssize_t TlsSession::Handshake() { return WithErrno(GnuTls().handshake(session_)) < 0 ? -1 : 1; }

ssize_t TlsSession::Receive(char* buffer, size_t size) {
  return WithErrno(GnuTls().record_recv(session_, buffer, size));
}

ssize_t TlsSession::Send(std::string_view bytes) {
  return WithErrno(GnuTls().record_send(session_, bytes.data(), bytes.size()));
}

bool TlsSession::WantsToWrite() const { return GnuTls().record_get_direction(session_) == 1; }

}  // namespace lakana::pgwire
