// Where the certificate authorities are. A bundled TLS library can't know that by itself.
#pragma once

#include <string>

namespace lakana {

// Returns the PEM file of this machine's distribution, or "" if it has none.
std::string SystemAuthoritiesFile();

// Returns the file that SSL_CERT_FILE names, or else the system's.
std::string AuthoritiesFile();

}  // namespace lakana
