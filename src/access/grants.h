// Grants: a role or an action, for a principal or a group, on an object's id and all below it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "access/access.h"

namespace lakana::access {

struct Grant {
  std::string id;
  std::string subject_id;
  std::string principal;  // Either `principal` or `group` is empty.
  std::string group;
  std::string granted;  // The name of a role, or of an action.
  Kind kind = Kind::kInstance;
  std::string environment;
  std::string object;  // A namespace or a table.
  std::int64_t created_at = 0;

  bool IsRole() const;
};

// REQUIRES: `target` exists, and is named as it is stored.
Grant CreateGrant(db::Transaction& tx, const Caller& by, const std::string& subject_id,
                  std::string_view granted, const Target& target);
// Oldest first.
std::vector<Grant> ListGrants(db::Transaction& tx);
// Returns the principal's own grants and those of its groups.
std::vector<Grant> GrantsOf(db::Transaction& tx, const std::string& principal_id);
// `id` may be any unique prefix of the grant's id.
Grant RevokeGrant(db::Transaction& tx, const Caller& by, std::string_view id);

// Revokes all grants in an environment that is being dropped. Returns how many there were.
std::int64_t RevokeGrantsIn(db::Transaction& tx, const std::string& environment_id);
// Returns the grants on any of these ids, oldest first.
std::vector<Grant> GrantsOn(db::Transaction& tx, const std::vector<std::string>& ids);
// Updates the name that the grants on a renamed object show.
void RenameGrantsOn(db::Transaction& tx, const std::string& object_id, const std::string& name);

}  // namespace lakana::access
