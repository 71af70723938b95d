// What every read and write is given: an instance's parts, and who asks, where.
#pragma once

#include <filesystem>

#include "access/access.h"
#include "base/cancel.h"
#include "base/settings.h"
#include "catalog/guard.h"
#include "db/database.h"
#include "engine/engine.h"
#include "storage/object_store.h"

namespace lakana::query {

struct Services {
  const Settings& settings;
  db::Database& database;
  storage::ObjectStore& store;
  engine::Engine& engine;
  // This process's own folder for files on their way; the engine may read and write it.
  std::filesystem::path scratch;
  // Whether the instance lies inside one project, which stays the same under any name.
  bool serves_one_project = false;
  // Holds all of the instance's own files, so Python tasks are kept out of it.
  std::filesystem::path folder;
  std::filesystem::path key_file;  // Holds the secrets' master key, unless the environment does.
};

struct Context : Services {
  access::Caller caller;
  catalog::Environment environment;
  const Cancellation& cancel;

  catalog::Guard Guard(db::Transaction& tx) const { return {tx, caller, environment}; }
  Context Under(const Cancellation& other) const { return {*this, caller, environment, other}; }
};

}  // namespace lakana::query
