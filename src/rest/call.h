// What the handlers of the REST catalog share. Private to this folder.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "rest/catalog.h"

namespace lakana::rest {

// An error that clients tell from others of its status by its `type`.
struct TypedError : Error {
  TypedError(ErrorKind kind, const char* type, std::string message, int status = 0)
      : Error(kind, std::move(message)), type(type), status(status) {}

  const char* type;
  int status;  // 0 for that of its kind.
};

struct Call : query::Context {
  const Request& request;
  Json body;
  std::vector<std::string> levels;  // Of the namespace in the path.
  std::string leaf;                 // The table or view in the path.

  std::string Namespace() const;
  std::string Name() const;
};

// Null answers 204.
using Handler = Json (*)(const Call&);

struct Route {
  std::string_view operation;
  std::string_view method;
  std::string_view path;  // After the prefix.
  Handler handler;
};

std::vector<Route> NamespaceRoutes();
std::vector<Route> TableRoutes();
std::vector<Route> ViewRoutes();

// Our name for these parts. Throws kInvalid if one holds a dot, which would make it another's.
std::string JoinName(const std::vector<std::string>& levels);
std::string JoinName(std::vector<std::string> levels, const std::string& leaf);
// Of a TableIdentifier.
std::string NameFromJson(const Json& identifier);

// Throws NoSuchNamespace, also for one that the caller may not see.
catalog::Namespace RequireNamespace(const Call& call, db::Transaction& tx, const std::string& name);

// What the caller's reads find under `name`, if it is of that kind. Throws unless the caller may
// have its metadata, or may know that there is none.
std::optional<catalog::Object> FindReadable(const Call& call, db::Transaction& tx,
                                            const std::string& name, catalog::ObjectKind kind);
// Likewise, but throws NoSuchTable or NoSuchView.
catalog::Object GetReadable(const Call& call, db::Transaction& tx, const std::string& name,
                            catalog::ObjectKind kind);
void RefuseUnderPolicy(const Call& call, db::Transaction& tx, const catalog::Object& object);

// An object to create. Checks the right, the namespace, and that the name is free.
catalog::Object NewObject(const Call& call, db::Transaction& tx, const std::string& name,
                          catalog::ObjectKind kind);

// Publishes the changes, or stages them for a task token, after `recheck` in the same transaction.
// False if another writer came first, after a pause; or then kCommitConflict, once `tries` is high.
bool TryCommit(const Call& call, const catalog::ChangeSet& changes, int tries,
               const std::function<void(db::Transaction&)>& recheck);

// The page of `names` that the call asks for.
Json Page(const Call& call, const char* key, const std::vector<std::string>& names,
          const std::function<Json(const std::string&)>& to_json);

// The handlers that tables and views have alike.
Json ListObjects(const Call& call, catalog::ObjectKind kind);
Json ObjectExists(const Call& call, catalog::ObjectKind kind);
Json DropObject(const Call& call, catalog::ObjectKind kind);
Json RenameObject(const Call& call, catalog::ObjectKind kind);

}  // namespace lakana::rest
