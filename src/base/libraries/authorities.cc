#include "base/libraries/authorities.h"

#include <unistd.h>

#include "base/settings.h"

namespace lakana {

std::string SystemAuthoritiesFile() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian and Arch.
                           "/etc/pki/tls/certs/ca-bundle.crt",                   // Red Hat.
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora.
                           "/etc/ssl/ca-bundle.pem",                             // SUSE.
                           "/etc/ssl/cert.pem"}) {
    if (::access(path, R_OK) == 0) return path;
  }
  return "";
}

std::string AuthoritiesFile() {
  std::string named = EnvironmentVariable("SSL_CERT_FILE").value_or("");
  return named.empty() ? SystemAuthoritiesFile() : named;
}

}  // namespace lakana
