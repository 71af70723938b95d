// What the handlers of the REST catalog share. Private to this folder.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "query/context.h"
#include "rest/catalog.h"

namespace lakana::rest {

// An error whose `type` lets clients distinguish it from others with the same HTTP status.
struct TypedError : Error {
  TypedError(ErrorKind kind, const char* type, std::string message, int status = 0)
      : Error(kind, std::move(message)), type(type), status(status) {}

  const char* type;
  int status;  // 0 uses the status of the error's kind.
};

struct Call : query::Context {
  const Request& request;
  Json body;
  std::vector<std::string> levels;  // The parts of the namespace in the path.
  std::string leaf;                 // The table or view in the path.

  catalog::ObjectKind kind = catalog::ObjectKind::kTable;  // Which of the two `leaf` names.

  // The names in the path. Nothing has a name that isn't allowed, so both throw "no such" for one.
  std::string Namespace() const;
  std::string Name() const;
};

// A handler that returns null gives the status 204.
using Handler = Json (*)(const Call&);

struct Route {
  std::string_view operation;
  std::string_view method;
  std::string_view path;  // The part of the path after the prefix.
  Handler handler;
};

std::vector<Route> NamespaceRoutes();
std::vector<Route> TableRoutes();
std::vector<Route> ViewRoutes();

// Joins the parts into a Lakana name. Throws kInvalid if a part contains a dot, since the result
// would name another object.
std::string JoinName(const std::vector<std::string>& levels);
std::string JoinName(std::vector<std::string> levels, const std::string& leaf);
// Converts Iceberg's TableIdentifier to a Lakana name.
std::string NameFromJson(const Json& identifier);

// Like JoinName, for a namespace that should exist.
std::string ExistingNamespace(const std::vector<std::string>& levels);

// Some engines create a table only under its namespace's `location`. This is that location, for
// every namespace. Nothing is stored there, since the new table gets the usual folder instead.
std::string NamespaceLocation(const Call& call);

// Throws NoSuchNamespace, also for one that the caller may not see.
catalog::Namespace RequireNamespace(const Call& call, db::Transaction& tx, const std::string& name);

// Returns the object that the caller's reads find under `name`, if it is of that kind. Throws
// unless the caller may read its metadata, or may know that it doesn't exist.
std::optional<catalog::Object> FindReadable(const Call& call, db::Transaction& tx,
                                            const std::string& name, catalog::ObjectKind kind);
// Like FindReadable, but throws NoSuchTable or NoSuchView if there is no such object.
catalog::Object GetReadable(const Call& call, db::Transaction& tx, const std::string& name,
                            catalog::ObjectKind kind);
void RefuseUnderPolicy(const Call& call, db::Transaction& tx, const catalog::Object& object);

// An object to create. Checks the right, the namespace, and that the name is free.
catalog::Object NewObject(const Call& call, db::Transaction& tx, const std::string& name,
                          catalog::ObjectKind kind);

// Runs `recheck`, and in the same transaction publishes the changes, or stages them for a task
// token. Throws kCommitConflict if another writer came first.
void Commit(const Call& call, const catalog::ChangeSet& changes,
            const std::function<void(db::Transaction&)>& recheck);

// The page of `names` that the call asks for.
Json Page(const Call& call, const char* key, const std::vector<std::string>& names,
          const std::function<Json(const std::string&)>& to_json);

// The handlers that tables and views share.
Json ListObjects(const Call& call, catalog::ObjectKind kind);
Json ObjectExists(const Call& call, catalog::ObjectKind kind);
Json DropObject(const Call& call, catalog::ObjectKind kind);
Json RenameObject(const Call& call, catalog::ObjectKind kind);

}  // namespace lakana::rest
