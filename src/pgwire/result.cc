#include "pgwire/result.h"

#include "base/text.h"
#include "pgwire/protocol/sql_error.h"
#include "pgwire/values/rows.h"

namespace lakana::pgwire {

void LocateInQuery(Error& error, const QueryText& query, const Translation& translation) {
  if (error.offset && !translation.sql.text().empty())
    error.offset = translation.sql.OriginOf(*error.offset);
  query.Locate(error);
}

Result::Result(std::shared_ptr<const Plan> plan, engine::Engine& engine, QuerySlots slots,
               int64_t most_rows)
    : plan_(std::move(plan)),
      slots_(slots),
      most_rows_(most_rows),
      next_(plan_->sql.OpenBatches(engine)) {}

void Result::Fetch(const Cancellation& cancel) {
  if (!next_) throw SqlError(sqlstate::kInvalidCursorName, "the portal's query has failed");
  engine::Engine::NextBatch next = std::exchange(next_, nullptr);
  has_started_ = true;
  try {
    const QuerySlot slot(slots_, cancel);
    batch_ = engine::Batch(next(cancel));
  } catch (Error& error) {
    LocateInQuery(error, plan_->query, plan_->translation);
    throw;
  }
  if (!batch_.IsLast()) next_ = std::move(next);
}

bool Result::Put(std::string& out, const Formats& formats, const Cancellation& cancel) {
  while (batch_.AtEnd()) {
    if (batch_.IsLast()) return false;
    Fetch(cancel);
  }
  try {
    if (++rows_ > most_rows_) {
      throw Error(ErrorKind::kTooLarge, "the result has more than " + Count(most_rows_, "row"),
                  "narrow the query, or raise LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS");
    }
    PutRow(out, batch_, plan_->types, formats);
  } catch (...) {
    batch_ = {};
    next_ = nullptr;
    throw;
  }
  return true;
}

}  // namespace lakana::pgwire
