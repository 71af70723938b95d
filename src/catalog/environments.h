// An environment holds namespaces, tables and deployments of its own.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "db/database.h"

namespace lakana::catalog {

inline constexpr std::string_view kDefaultEnvironment = "dev";

struct Environment {
  std::string id;
  std::string name;
};

Environment CreateEnvironment(db::Transaction& tx, std::string_view name);
// Throws kNotFound.
Environment GetEnvironment(db::Transaction& tx, std::string_view name);
std::vector<Environment> ListEnvironments(db::Transaction& tx);

}  // namespace lakana::catalog
