// Gives an object or its columns other names. They keep their ids, and so their files, grants and
// policies. Code above `records/` calls records::RenameTable, which moves an asset's records too.
#pragma once

#include <string>
#include <vector>

#include "access/access.h"
#include "catalog/namespaces.h"
#include "catalog/objects.h"

namespace lakana::catalog {

// Requires the rights to read and drop `from`, and to create `to`; see also RequireNoNewRights. For
// a task, its principal needs them, but only the first and the last if an admin made the deploy.
void RequireToRename(db::Transaction& tx, const access::Caller& caller,
                     const Environment& environment, const std::string& from,
                     const std::string& to);

// Requires MANAGE_POLICY on `table` because other data could take a name that a policy protected.
// A task needs no right if an admin made its deploy.
void RequireToReuseName(db::Transaction& tx, const access::Caller& caller,
                        const Environment& environment, const std::string& table,
                        const std::string& hint);

// Requires MANAGE_GRANT if grants would give anyone more rights on a table at `after` than at
// `before`. Both are chains of ids, as in access::Target.
void RequireNoNewRights(db::Transaction& tx, const access::Caller& caller,
                        const std::vector<std::string>& before, const access::Target& after);

// Returns the namespace for a new name. Creating it requires CREATE_NAMESPACE, except in a task.
Namespace NamespaceFor(db::Transaction& tx, const access::Caller& caller,
                       const Environment& environment, const std::string& name);

// Renames the object as a new version, and audits that.
// REQUIRES: RequireToRename has passed, and `name` is free.
void RenameObject(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                  const Object& object, const std::string& name);

// Applies `object.renames`, in the transaction that publishes the object and just before it. Throws
// kCommitConflict if either name has changed hands since.
void ApplyRenames(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                  const Object& object);

}  // namespace lakana::catalog
