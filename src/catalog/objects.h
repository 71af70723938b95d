// Tables and views, as the database knows them: a name, a version and a pointer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "catalog/environments.h"

namespace lakana::catalog {

enum class ObjectKind : bool { kTable, kView };

std::string_view KindName(ObjectKind kind);

struct Object {
  std::string id;
  std::string name;
  std::int64_t version = 0;  // Rises with each commit; 0 before the first.
  ObjectKind kind = ObjectKind::kTable;
  std::string metadata_key;  // Of a table, or of a view that was one.
  std::string view_sql;
  std::vector<std::string> view_inputs;  // The names that the view's SQL reads.

  bool IsView() const { return kind == ObjectKind::kView; }
  bool Exists() const { return version > 0; }
};

std::optional<Object> FindObject(db::Transaction& tx, const Environment& environment,
                                 std::string_view name);
// Throws kNotFound, with the nearest name.
Object GetObject(db::Transaction& tx, const Environment& environment, std::string_view name);
// The object of that name, or one that doesn't exist yet: what a write starts from.
Object FindOrNewObject(db::Transaction& tx, const Environment& environment, std::string_view name);
std::vector<Object> ListObjects(db::Transaction& tx, const Environment& environment);

// Whether its current version came from `load` or `sql --into`, rather than from a run.
bool WasWrittenByHand(db::Transaction& tx, const Object& object);

Error ObjectNotFound(db::Transaction& tx, const Environment& environment, std::string_view name);

// Deletes its rows in the database. Its files stay.
void DropObject(db::Transaction& tx, const Environment& environment, const Object& object);

}  // namespace lakana::catalog
