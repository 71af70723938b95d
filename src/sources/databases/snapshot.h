// One consistent read of a database, whose rows stream into the engine while it writes them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "query/bind.h"
#include "sources/databases/remote_database.h"
#include "sources/file_set.h"

namespace lakana::sources {

// Exactly one of the two is set.
struct Connection {
  std::string secret;  // The name of the secret that holds a server's URL.
  std::string file;    // The path of a SQLite file.
};

class Snapshot {
 public:
  using Log = std::function<void(std::string_view)>;

  // Connects, if the caller may use the secret and the operator allows the place, and calls `use`.
  // No error that leaves it holds the password.
  static void Read(const query::Context& context, const Connection& connection, const Reach& reach,
                   const std::function<void(Snapshot&)>& use);

  std::vector<RemoteTable> ListTables() { return database_->ListTables(); }
  // Each column's `type` is its natural one.
  std::vector<RemoteColumn> Describe(const Relation& relation);
  // Calls `consume` with a SELECT that it must run exactly once. Meanwhile another thread reads the
  // rows, and logs its progress. Returns the number of rows.
  std::int64_t Stream(const Selection& selection, const Log& log,
                      const std::function<void(const query::BoundQuery&)>& consume);

 private:
  explicit Snapshot(const query::Context& context);

  const query::Context& context_;
  Cancellation stop_;
  std::unique_ptr<RemoteDatabase> database_;
};

std::vector<iceberg::Field> FieldsOf(const std::vector<RemoteColumn>& columns);

}  // namespace lakana::sources
