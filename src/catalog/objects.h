// Tables, views and artifacts, as the database knows them: a name, a version and a pointer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "catalog/environments.h"
#include "iceberg/column_renames.h"

namespace lakana::catalog {

enum class ObjectKind : std::uint8_t { kTable, kView, kArtifact };

std::string_view KindName(ObjectKind kind);

// The names that an object and its columns give up when it is published.
struct Renames {
  // Empty if the object keeps its name. A new object takes the policies that wait for this name.
  std::string from;
  std::vector<iceberg::ColumnRename> columns;

  bool Any() const { return !from.empty() || !columns.empty(); }
};

struct Object {
  std::string id;
  std::string name;
  std::int64_t version = 0;  // Rises with each commit; 0 before the first.
  ObjectKind kind = ObjectKind::kTable;
  std::string metadata_key;  // Set for a table, a view that used to be a table, or an artifact.
  std::string view_sql;
  std::vector<std::string> view_inputs;  // The names that the view's SQL reads.
  // The number of the next collection when the object was looked up. It is the first collection
  // that can find a file written since then. 0 if unknown.
  std::int64_t next_collection = 0;
  // Iceberg's JSON for a view that another engine made. For such a view, `view_sql` is empty unless
  // the view has SQL in DuckDB's dialect.
  std::string view_metadata;
  std::string environment_id;
  std::string provenance;  // The id of the record of where its rows came from, if there is one.
  Renames renames;         // Set only until it is published.

  bool IsView() const { return kind == ObjectKind::kView; }
  bool IsArtifact() const { return kind == ObjectKind::kArtifact; }
  const std::string& PublishedName() const { return renames.from.empty() ? name : renames.from; }
  bool Exists() const { return version > 0; }
};

std::optional<Object> FindObject(db::Transaction& tx, const Environment& environment,
                                 std::string_view name);
// GetObject returns a table or a view, and GetArtifact an artifact. Both throw kNotFound, with the
// nearest name that the caller may see.
// REQUIRES: a Guard has checked the caller's right on `name`.
Object GetObject(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                 std::string_view name);
Object GetArtifact(db::Transaction& tx, const access::Caller& caller,
                   const Environment& environment, std::string_view name);
// Returns what a write starts from: the object with that name, or a new one that doesn't exist yet.
// Throws kConflict if the object is an artifact and `kind` isn't, or the reverse.
Object FindOrNewObject(db::Transaction& tx, const Environment& environment, std::string_view name,
                       ObjectKind kind = ObjectKind::kTable);
std::vector<Object> ListObjects(db::Transaction& tx, const Environment& environment);

// Whether its current version came from `load` or `sql --into`, rather than from a run.
bool WasWrittenByHand(db::Transaction& tx, const Object& object);

// The error for an artifact that wants the name of a table or a view, or the reverse.
Error NameHeld(const Object& object);
Error ObjectNotFound(db::Transaction& tx, const access::Caller& caller,
                     const Environment& environment, std::string_view name);

// Checks the caller's right, deletes the object's rows in the database, and audits the drop. The
// collector deletes its files once it can no longer be brought back; see undrop.h.
void DropObject(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                const Object& object);

}  // namespace lakana::catalog
