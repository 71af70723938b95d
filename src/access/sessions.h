// A browser's stand-in for a personal token. It ends with that token, and only its hash is stored.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "access/access.h"

namespace lakana::access {

inline constexpr std::string_view kSessionPrefix = "lakana_session_";
inline constexpr std::int64_t kSessionSeconds = std::int64_t{7} * 86'400;

// 512 random bits, so that each half is a secret.
std::string NewSessionSecret();

// Returns a secret that Authenticate takes. REQUIRES: `caller` is what `token` stands for.
std::string StartSession(db::Transaction& tx, const Caller& caller, const std::string& token);
// Throws kUnauthenticated.
Caller AuthenticateSession(db::Transaction& tx, std::string_view secret);
void EndSession(db::Transaction& tx, std::string_view secret);

}  // namespace lakana::access
