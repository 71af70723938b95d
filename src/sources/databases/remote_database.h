// A database that a source reads: PostgreSQL, MySQL or MariaDB, or a SQLite file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/cancel.h"
#include "base/error.h"
#include "iceberg/schema.h"

namespace lakana::engine {
class RowPipe;
}  // namespace lakana::engine

namespace lakana::sources {

struct Address;

// Exactly one of the two is set.
struct Relation {
  std::string table;  // Names joined by dots, each in its exact case, and perhaps in double quotes.
  std::string query;

  // Returns the query without its final semicolon.
  std::string Statement() const { return query.substr(0, query.find_last_not_of("; \t\n") + 1); }
};

struct RemoteColumn {
  // Says what the database's `<` compares the column as.
  enum class Order : std::uint8_t { kOther, kNumber, kTime };

  std::string name;
  std::string type_name;  // As the database spells it.
  iceberg::Type natural;  // The table's type that holds its values.
  iceberg::Type type;     // The type that it is read as.
  Order order = Order::kOther;
  bool is_guess = false;  // Whether `natural` comes from its present values.
  std::string comment;
  std::int64_t code = 0;  // The driver's own number for its type.
};

struct RemoteTable {
  std::string schema;  // Empty unless a connection has several.
  std::string name;
  std::string comment;
  std::vector<std::string> primary_key;
};

// The rows whose value is NULL, or is between two others, inclusive. A read may give more.
struct CursorRange {
  RemoteColumn column;
  std::string from;  // These are numbers, dates or times in UTC, as SQL prints them.
  std::string to;    // Empty if there is no end.
};

struct Selection {
  Relation relation;
  std::vector<RemoteColumn> columns;
  std::optional<CursorRange> range;
};

// All calls see one read-only snapshot. A lost connection throws kTransient, and whatever the
// database refuses throws kQuery. After a failure of Read, only the destructor may be called, and
// it stops the database's work.
class RemoteDatabase {
 public:
  virtual ~RemoteDatabase() = default;

  // Lists the tables and views, in order of their names.
  virtual std::vector<RemoteTable> ListTables() = 0;
  virtual std::vector<RemoteColumn> Describe(const Relation& relation) = 0;
  // Adds the rows to `pipe`, which has the selection's columns. A value that its column's `type`
  // can't hold exactly throws kInvalid.
  virtual void Read(const Selection& selection, engine::RowPipe& pipe) = 0;
};

// `cancel` must outlive the result. These throw kForbidden for the database of a Lakana instance.
std::unique_ptr<RemoteDatabase> OpenPostgres(const Address& address, const Cancellation& cancel);
std::unique_ptr<RemoteDatabase> OpenMysql(const Address& address, const Cancellation& cancel);
std::unique_ptr<RemoteDatabase> OpenSqlite(const std::filesystem::path& file,
                                           const Cancellation& cancel);

// Returns the value for Relation::table.
std::string TableNameOf(const RemoteTable& table);
// Throws kInvalid, without a location.
std::vector<std::string> SplitTableName(const std::string& table);

// The rest is for the drivers.

// Only the database of a Lakana instance has all four of these tables.
inline constexpr const char* kInstanceTables =
    "('task_tokens', 'staged_changes', 'clone_deployments', 'principal_groups')";
Error InstanceDatabaseError();

struct Dialect {
  char quote = '"';

  std::string Quote(const std::string& name) const;
  // Returns what follows FROM in a statement that reads the relation.
  std::string From(const Relation& relation) const;
  // `value` returns the SQL that reads a column, given its quoted name.
  std::string Select(
      const Selection& selection, const std::string& condition,
      const std::function<std::string(const RemoteColumn&, const std::string&)>& value) const;
  // Returns the condition for a range, or "" if the database would compare in another order.
  std::string InRange(const std::optional<CursorRange>& range) const;
};

// Adds one row of a catalog's listing to `tables`: a schema, a name, a comment, and the next column
// of the primary key, if there is one.
void AddListedTable(const std::vector<std::string>& row, std::vector<RemoteTable>& tables);

}  // namespace lakana::sources
