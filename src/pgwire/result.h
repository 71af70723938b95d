// A query's rows on their way to a client.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/batch.h"
#include "engine/sql/spliced_sql.h"
#include "pgwire/query_slots.h"
#include "pgwire/sql/dialect.h"
#include "pgwire/values/types.h"

namespace lakana::pgwire {

// A query that is ready to run.
struct Plan {
  QueryText query;
  Translation translation;
  engine::SplicedSql sql;  // Its columns are as PutRow expects them.
  std::vector<Field> fields;
  std::vector<WireType> types;
  std::shared_ptr<const void> held;  // Keeps the files and the values that `sql` reads.
};

// Turns an error's offset into the translation into a number of characters in the client's text.
void LocateInQuery(Error& error, const QueryText& query, const Translation& translation);

// The query starts at the first call of Put, and runs only a little ahead of the rows that are
// taken. Destroying the result stops it.
class Result {
 public:
  Result(std::shared_ptr<const Plan> plan, engine::Engine& engine, QuerySlots slots,
         std::int64_t most_rows);

  const Plan& plan() const { return *plan_; }
  bool HasStarted() const { return has_started_; }
  // Whether the query holds memory in the engine.
  bool IsRunning() const { return has_started_ && !batch_.IsLast(); }
  bool HasEnded() const { return batch_.IsLast() && batch_.AtEnd(); }

  // Appends the next row to `out` as a message. Returns false after the last row.
  bool Put(std::string& out, const Formats& formats, const Cancellation& cancel);

 private:
  void Fetch(const Cancellation& cancel);

  const std::shared_ptr<const Plan> plan_;
  const QuerySlots slots_;
  const std::int64_t most_rows_;
  engine::Engine::NextBatch next_;  // Empty once the query has ended.
  engine::Batch batch_;
  std::int64_t rows_ = 0;
  bool has_started_ = false;
};

}  // namespace lakana::pgwire
