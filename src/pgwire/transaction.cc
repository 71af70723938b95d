#include "pgwire/transaction.h"

#include <fmt/format.h>

#include "pgwire/protocol/sql_error.h"

namespace lakana::pgwire {

TransactionStatus Transaction::status() const {
  if (!IsOpen()) return TransactionStatus::kIdle;
  return has_failed_ ? TransactionStatus::kFailed : TransactionStatus::kOpen;
}

void Transaction::Allow(const SqlCommand& command) const {
  const auto* savepoint = std::get_if<SavepointCommand>(&command);
  if (!has_failed_ || std::holds_alternative<CommitCommand>(command) ||
      std::holds_alternative<RollbackCommand>(command) ||
      (savepoint != nullptr && savepoint->step == SavepointCommand::Step::kRollBack)) {
    return;
  }
  throw SqlError(sqlstate::kInFailedSqlTransaction,
                 "current transaction is aborted, commands ignored until end of transaction block",
                 "send ROLLBACK");
}

void Transaction::Begin() {
  if (!IsOpen()) savepoints_.push_back({"", variables_});
}

bool Transaction::Commit() {
  const bool had_failed = has_failed_;
  if (had_failed) RollBack();
  savepoints_.clear();
  variables_.EndTransaction();
  return !had_failed;
}

void Transaction::RollBack() {
  if (IsOpen()) variables_ = savepoints_.front().variables;
  savepoints_.clear();
  variables_.EndTransaction();
  has_failed_ = false;
}

void Transaction::Apply(const SavepointCommand& command) {
  constexpr size_t kMostSavepoints = 1000;
  if (!IsOpen())
    throw SqlError(sqlstate::kNoActiveSqlTransaction, "a savepoint needs a transaction",
                   "send BEGIN");
  if (command.step == SavepointCommand::Step::kMake) {
    if (savepoints_.size() > kMostSavepoints)
      throw Error(ErrorKind::kTooLarge, "the transaction has too many savepoints", "release some");
    savepoints_.push_back({command.name, variables_});
    return;
  }
  size_t index = savepoints_.size() - 1;
  while (index > 0 && savepoints_[index].name != command.name) --index;
  if (index == 0) {
    throw SqlError(sqlstate::kInvalidSavepoint,
                   fmt::format("there is no savepoint `{}`", command.name));
  }
  const bool rolls_back = command.step == SavepointCommand::Step::kRollBack;
  if (rolls_back) variables_ = savepoints_[index].variables;
  savepoints_.erase(savepoints_.begin() + static_cast<ptrdiff_t>(rolls_back ? index + 1 : index),
                    savepoints_.end());
  has_failed_ = false;
}

}  // namespace lakana::pgwire
