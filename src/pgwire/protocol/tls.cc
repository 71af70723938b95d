#include "pgwire/protocol/tls.h"

#include <gnutls/gnutls.h>

#include <cerrno>

#include "base/error.h"
#include "base/libraries/shared_library.h"

namespace lakana::pgwire {
namespace {

struct GnuTlsLibrary {
  SharedLibrary library{"libgnutls.so.30", "GnuTLS", "install it: Debian's package is libgnutls30"};
  LAKANA_LOADED(library, gnutls_bye);
  LAKANA_LOADED(library, gnutls_certificate_allocate_credentials);
  LAKANA_LOADED(library, gnutls_certificate_free_credentials);
  LAKANA_LOADED(library, gnutls_certificate_set_x509_key_mem);
  LAKANA_LOADED(library, gnutls_credentials_set);
  LAKANA_LOADED(library, gnutls_deinit);
  LAKANA_LOADED(library, gnutls_handshake);
  LAKANA_LOADED(library, gnutls_init);
  LAKANA_LOADED(library, gnutls_priority_set_direct);
  LAKANA_LOADED(library, gnutls_record_get_direction);
  LAKANA_LOADED(library, gnutls_record_recv);
  LAKANA_LOADED(library, gnutls_record_send);
  LAKANA_LOADED(library, gnutls_transport_set_int2);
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
  if (GnuTls().gnutls_certificate_allocate_credentials(&credentials_) < 0) throw std::bad_alloc();
  if (GnuTls().gnutls_certificate_set_x509_key_mem(credentials_, &chain, &secret,
                                                   GNUTLS_X509_FMT_PEM) >= 0)
    return;
  GnuTls().gnutls_certificate_free_credentials(credentials_);
  throw Error(ErrorKind::kUsage, "the SQL port can't use the TLS certificate and key");
}

TlsIdentity::~TlsIdentity() { GnuTls().gnutls_certificate_free_credentials(credentials_); }

TlsSession::TlsSession(const TlsIdentity& identity, int socket) {
  const GnuTlsLibrary& tls = GnuTls();
  if (tls.gnutls_init(&session_, GNUTLS_SERVER | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) < 0)
    throw std::bad_alloc();
  // If either of these fails, so does the handshake.
  tls.gnutls_priority_set_direct(session_, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1", nullptr);
  tls.gnutls_credentials_set(session_, GNUTLS_CRD_CERTIFICATE, identity.credentials_);
  tls.gnutls_transport_set_int2(session_, socket, socket);
}

TlsSession::~TlsSession() {
  GnuTls().gnutls_bye(session_, GNUTLS_SHUT_WR);
  GnuTls().gnutls_deinit(session_);
}

ssize_t TlsSession::Handshake() {
  return WithErrno(GnuTls().gnutls_handshake(session_)) < 0 ? -1 : 1;
}

ssize_t TlsSession::Receive(char* buffer, size_t size) {
  return WithErrno(GnuTls().gnutls_record_recv(session_, buffer, size));
}

ssize_t TlsSession::Send(std::string_view bytes) {
  return WithErrno(GnuTls().gnutls_record_send(session_, bytes.data(), bytes.size()));
}

bool TlsSession::WantsToWrite() const {
  return GnuTls().gnutls_record_get_direction(session_) == 1;
}

}  // namespace lakana::pgwire
