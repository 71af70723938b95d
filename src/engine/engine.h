// DuckDB, in a child process that starts on first use. A crash there never takes us down.
// Each call has a socket and a connection of its own. A cancel interrupts the query, and kills the
// process after a second. After a crash, each query that was running gets one more try in a process
// of its own, so that only the guilty one fails.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/cancel.h"
#include "base/json_fwd.h"
#include "engine/types/sql_type.h"

namespace lakana::engine {

struct EngineOptions {
  std::vector<std::filesystem::path> folders;  // All that the engine may read and write.
  std::filesystem::path spill_folder;
  std::int64_t memory_limit = 0;             // 0 leaves it to the engine.
  std::int64_t threads = 0;                  // 0 leaves it to the engine.
  std::optional<std::int64_t> bind_seconds;  // The time limit for each call of Describe.
};

class EngineProcess;
class MacroRegistry;
class ParseCache;
class ValueRegistry;
enum class MessageKind : char;

// Thread-safe; calls run side by side. Bad SQL throws kQuery, with `Error::offset` where known.
// A call may run twice, when another's cancellation or crash ended the process under it.
class Engine {
 public:
  explicit Engine(EngineOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  EngineOptions options() {
    const std::scoped_lock lock(mutex_);
    return options_;
  }
  // Lets later calls read and write one more folder.
  void Allow(const std::filesystem::path& folder);

  // Starts the process without waiting for it, so that it loads while we do other work.
  void WarmUp();
  // Ends the process without waiting for it. The destructor waits.
  // REQUIRES: no call is running.
  void WindDown();

  // Returns DuckDB's syntax tree for `sql`, or its report of why parsing failed.
  Json SyntaxTree(const std::string& sql, const Cancellation& cancel);

  // The result's names and types, without running the query. Here and below, `set_up` holds
  // statements that make temporary objects, which only this call sees.
  std::vector<Column> Describe(const std::string& sql, const Cancellation& cancel,
                               const std::string& set_up = {});

  // The types of those of `$1`, `$2` and so on that the query decides. Each is named by its number.
  std::vector<Column> DescribeParameters(const std::string& sql, const Cancellation& cancel);

  // Runs one statement, and returns its few rows as an array of arrays. Text, booleans, INTEGER,
  // BIGINT, UBIGINT, and lists, structs and maps of those come through: cast anything else.
  Json Execute(const std::string& sql, const Cancellation& cancel, const std::string& set_up = {});

  // Starts a SELECT, and returns a function that gives its next rows as Execute would, or none
  // after the last. `cancel` must outlive it. ResultStream builds on this, and suits values of any
  // type.
  using NextRows = std::function<Json()>;
  NextRows Open(const std::string& sql, const Cancellation& cancel, const std::string& set_up = {});

  // Returns a function that gives the bytes of a SELECT's next Batch. Its first call starts the
  // query, and destroying it stops the query. Don't call it after the last batch or an error.
  using NextBatch = std::function<std::string(const Cancellation&)>;
  NextBatch OpenBatches(const std::string& sql, const std::string& set_up = {});

  // Makes `now()`, `current_date` and their like give this time in later calls, or the real time
  // if it is empty. REQUIRES: no call is running.
  void FixClock(const std::string& time);

  // Each call first creates the registered macros that its SQL names. Only that call sees them.
  MacroRegistry& macros() { return *macros_; }
  // Each call also gets the registered values that its SQL reads.
  ValueRegistry& values() { return *values_; }
  ParseCache& parsed() { return *parsed_; }

 private:
  struct Request;

  // Calls `step`, which is Send or Fetch. If a damaged file caused a failure, the error names it.
  Json Call(Request& request, Json (Engine::*step)(Request&) = &Engine::Send);
  Json Send(Request& request);
  Json Fetch(Request& request);
  std::shared_ptr<EngineProcess> Process(bool alone = false);

  const std::unique_ptr<MacroRegistry> macros_;
  const std::unique_ptr<ValueRegistry> values_;
  const std::unique_ptr<ParseCache> parsed_;
  const std::optional<std::int64_t> bind_seconds_;
  std::string clock_;  // Statements that make the macros of a fixed clock.
  std::mutex mutex_;   // Guards all below.
  EngineOptions options_;
  std::shared_ptr<EngineProcess> process_;
};

}  // namespace lakana::engine
