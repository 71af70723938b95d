// The git repositories that a deploy may be fetched from.
#pragma once

#include <string>
#include <vector>

#include "db/database.h"

namespace lakana::secrets {

struct Repo {
  std::string name;
  std::string kind;               // `local`, `https` or `ssh`.
  std::string url;                // For a local one, its absolute path.
  std::string folder;             // The project's; empty for the repository's top.
  std::string credential_secret;  // May be empty.
  std::string known_hosts;        // As in the file of that name. May be empty.
};

// As it is stored, with the kind that its URL implies if it has none. Git can take no such URL for
// an option or for another transport. Throws kInvalid, and never shows the URL.
Repo CheckedRepo(Repo repo);

// Throws kConflict. From now on, no task can have its secret.
void AddRepo(db::Transaction& tx, const Repo& checked);
std::vector<Repo> ListRepos(db::Transaction& tx);
// Both throw kNotFound.
Repo GetRepo(db::Transaction& tx, const std::string& name);
Repo RemoveRepo(db::Transaction& tx, const std::string& name);

}  // namespace lakana::secrets
