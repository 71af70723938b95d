// Bearer tokens: a prefix, an id and 256 random bits. Only their hashes are stored.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "access/principals.h"

namespace lakana::access {

// The caller that a personal token, a task token or a session stands for. Throws kUnauthenticated.
Caller Authenticate(db::Transaction& tx, std::string_view token);

struct Token {
  std::string id;
  std::string principal;
  std::string name;
  std::int64_t created_at = 0;
  std::optional<std::int64_t> expires_at;
  std::optional<std::int64_t> revoked_at;
  std::string text;  // Known only when it is issued.

  // `active`, `expired` or `revoked`
  std::string_view State() const;
};

Token IssueToken(db::Transaction& tx, const Caller& by, const Principal& principal,
                 std::string_view name, std::optional<std::int64_t> lifetime_seconds);
// Everyone's for an empty id.
std::vector<Token> ListTokens(db::Transaction& tx, const std::string& principal_id);
// By a unique start of its id. Another's takes MANAGE_PRINCIPAL.
Token RevokeToken(db::Transaction& tx, const Caller& by, std::string_view id);

// Returns the token. `scope.token_id` is ignored.
std::string IssueTaskToken(db::Transaction& tx, const std::string& principal_id,
                           const TaskScope& scope, std::int64_t lifetime_seconds);
// Starts its lifetime anew.
void RenewTaskToken(db::Transaction& tx, const TaskScope& scope, std::int64_t lifetime_seconds);
void RevokeTaskToken(db::Transaction& tx, const TaskScope& scope);
// Belongs in the transaction that ends the attempt at `output`; or the run, for an empty one.
void RevokeTaskTokens(db::Transaction& tx, const std::string& run_id, std::string_view output = {});

}  // namespace lakana::access
