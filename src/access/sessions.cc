#include "access/sessions.h"

#include "access/audit.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/ids.h"
#include "base/json.h"

namespace lakana::access {

std::string NewSessionSecret() {
  constexpr size_t kBytes = 64;
  return std::string(kSessionPrefix) + ToHex(RandomBytes(kBytes));
}

std::string StartSession(db::Transaction& tx, const Caller& caller, const std::string& token) {
  const auto row = tx.QueryOne("SELECT id, name FROM tokens WHERE principal_id = ? AND hash = ?",
                               {caller.id, Sha256(token)});
  if (!row) {
    throw Error(ErrorKind::kUnauthenticated, "only a personal token can sign in",
                "`lakana token issue` makes one");
  }
  const int64_t now = NowMillis();
  std::string secret = NewSessionSecret();
  tx.Execute("DELETE FROM sessions WHERE expires_at <= ?", {now});
  tx.Execute("INSERT INTO sessions (hash, token_id, expires_at) VALUES (?, ?, ?)",
             {Sha256(secret), (*row)[0], now + (kSessionSeconds * 1000)});
  Audit(tx, caller, "token.sign_in", "", caller.name,
        {{"name", (*row)[1].Text()}, {"id", (*row)[0].Text()}});
  return secret;
}

Caller AuthenticateSession(db::Transaction& tx, std::string_view secret) {
  const int64_t now = NowMillis();
  const auto row = tx.QueryOne(
      "SELECT p.name FROM sessions s JOIN tokens t ON t.id = s.token_id "
      "JOIN principals p ON p.id = t.principal_id WHERE s.hash = ? AND s.expires_at > ? "
      "AND t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > ?)",
      {Sha256(secret), now, now});
  if (!row) throw Error(ErrorKind::kUnauthenticated, "the session has ended", "sign in again");
  return GetCaller(tx, (*row)[0].Text());
}

void EndSession(db::Transaction& tx, std::string_view secret) {
  tx.Execute("DELETE FROM sessions WHERE hash = ?", {Sha256(secret)});
}

}  // namespace lakana::access
