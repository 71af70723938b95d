// A session's transaction. Nothing is written, so it holds only savepoints and the settings that a
// rollback restores. Each statement reads the tables as they are when it starts.
#pragma once

#include <string>
#include <vector>

#include "pgwire/protocol/replies.h"
#include "pgwire/sql/variables.h"

namespace lakana::pgwire {

class Transaction {
 public:
  explicit Transaction(Variables& variables) : variables_(variables) {}

  TransactionStatus status() const;
  bool IsOpen() const { return !savepoints_.empty(); }
  // Throws for all but the commands that may end a failed transaction.
  void Allow(const SqlCommand& command) const;

  void Begin();
  // Returns false if it had failed, and so was rolled back.
  bool Commit();
  void RollBack();
  void Apply(const SavepointCommand& command);
  void Fail() { has_failed_ = IsOpen(); }

 private:
  struct Savepoint {
    std::string name;
    Variables variables;
  };

  Variables& variables_;
  std::vector<Savepoint> savepoints_;  // The first is the start of the transaction.
  bool has_failed_ = false;
};

}  // namespace lakana::pgwire
