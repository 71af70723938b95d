// A DuckDB database and its connections, inside the engine's process. Private to this folder.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "engine/batch_writer.h"
#include "engine/duckdb_library.h"
#include "engine/engine.h"

namespace lakana::engine {

struct Database {
  duckdb_database handle = nullptr;
  std::size_t cores = 1;  // How many cores it may use. It starts no threads for them.
};

// Opens an in-memory database that is confined to the options' folders, and locks its
// configuration. It lasts as long as the process.
Database OpenDatabase(const EngineOptions& options);

// Only Interrupt may be called from another thread. After an error of kind kInternal, the database
// is unusable.
class Connection {
 public:
  explicit Connection(duckdb_database database);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  std::vector<Column> Describe(const std::string& sql);
  std::vector<Column> DescribeParameters(const std::string& sql);
  // Sets the variable `name` to a list of texts, which are given as a JSON array.
  void Bind(const std::string& name, std::string_view json);
  Json Execute(const std::string& sql);
  // Starts a query, and returns a function that gives its next rows, or none after the last. The
  // connection must run nothing else while that function exists.
  Engine::NextRows Open(const std::string& sql);
  std::unique_ptr<BatchWriter> OpenBatches(const std::string& sql);
  // Returns the syntax tree as JSON.
  std::string SyntaxTree(const std::string& sql);
  void Interrupt();

  duckdb_connection handle() const { return connection_; }

 private:
  Json Query(const std::string& sql);
  // The caller must destroy the result.
  duckdb_result Stream(const std::string& sql);
  void Optimize(bool wanted);

  bool optimizes_ = true;
  duckdb_connection connection_ = nullptr;
  duckdb_prepared_statement serializer_ = nullptr;
};

}  // namespace lakana::engine
