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

// Fills the empty `clone` with all of `source` but its grants, runs and deploys. Touches no file.
void CloneCatalog(db::Transaction& tx, const access::Caller& caller, const Environment& source,
                  const Environment& clone);

// Gives `to`, which has none yet, the user's descriptions and the policies of `from`.
void CopyTextsAndPolicies(db::Transaction& tx, const Object& from, const std::string& to_id);

// The id of the environment that it was cloned from, which may be gone; or "".
std::string SourceIdOf(db::Transaction& tx, const Environment& environment);
// Its name, then its source's, and so on. The first that `lakana.yaml` mentions configures it.
std::vector<std::string> AncestryOf(db::Transaction& tx, const Environment& environment);

// Content ids, by folded name.
using Contents = std::map<std::string, std::string>;

Contents ContentsOf(db::Transaction& tx, const Environment& environment);
// What a clone had when it was made, or last promoted.
Contents BaseOf(db::Transaction& tx, const Environment& clone);
// Makes what it has now its base.
void SaveBase(db::Transaction& tx, const Environment& clone);

}  // namespace lakana::catalog
