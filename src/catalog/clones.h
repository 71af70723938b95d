// A clone is an environment that starts with another's pointers, and remembers where it started.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/objects.h"

namespace lakana::catalog {

// Throws a Denial unless the caller may read every table, view and artifact in it.
void RequireReadAll(db::Transaction& tx, const access::Caller& caller,
                    const Environment& environment);

// Copies everything in `source` into the empty `clone`, except grants, runs, builds and deploys.
// Touches no file.
void CloneCatalog(db::Transaction& tx, const access::Caller& caller, const Environment& source,
                  const Environment& clone);

// Copies the user's descriptions and the policies of `from` to the object `to_id`, which must have
// none yet.
void CopyDescriptionsAndPolicies(db::Transaction& tx, const Object& from, const std::string& to_id);

// Returns the id of the environment that this one was cloned from, which may be deleted. Returns ""
// if it isn't a clone.
std::string SourceIdOf(db::Transaction& tx, const Environment& environment);
// Returns the environment's name, then its source's, and so on. The first of them that
// `lakana.yaml` mentions supplies its configuration.
std::vector<std::string> AncestryOf(db::Transaction& tx, const Environment& environment);

// Content ids, by folded name.
using Contents = std::map<std::string, std::string>;

Contents ContentsOf(db::Transaction& tx, const Environment& environment);
// Returns the clone's base: its contents when it was created or last promoted.
Contents BaseOf(db::Transaction& tx, const Environment& clone);
// Maps the folded name of each object that was renamed to the one that it has in the base.
std::map<std::string, std::string> RenamesSinceBase(db::Transaction& tx, const Environment& clone);
// Records the clone's current contents as its base.
void SaveBase(db::Transaction& tx, const Environment& clone);

}  // namespace lakana::catalog
