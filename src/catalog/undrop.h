// A deleted table or view stays recoverable until maintenance expires it, as it does a snapshot.
// Until then the collector keeps its files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "access/access.h"
#include "catalog/objects.h"

namespace lakana::catalog {

struct Recoverable {
  Object object;
  std::int64_t dropped_at = 0;
  std::vector<std::string> chain;  // The ids above it when it was deleted, down to its namespace.
};

// Call this after RecordDrop, and before the object's rows and grants are deleted.
void KeepRecoverable(db::Transaction& tx, const Environment& environment, const Object& object);
// Lists the newest first.
std::vector<Recoverable> ListRecoverable(db::Transaction& tx, const Environment& environment);
// Lists those that the caller could have deleted: it needs DROP_TABLE on the namespace they were
// in.
std::vector<Recoverable> ListRecoverableBy(db::Transaction& tx, const access::Caller& caller,
                                           const Environment& environment);
// Returns false if the object was brought back meanwhile.
bool ExpireRecoverable(db::Transaction& tx, const Recoverable& dropped);

// A policy that would come back with its table.
struct RecoverablePolicy {
  std::string table;
  std::string group_id;  // Empty if it applies to a principal.
  std::string parsed;    // The expression, as the database stores it.
};

// Lists those of every environment.
std::vector<RecoverablePolicy> ListRecoverablePolicies(db::Transaction& tx);

struct Recovery {
  std::int64_t grants = 0;
  std::int64_t policies = 0;
};

// Brings the object back with its id, grants, policies and descriptions, and audits that. Throws
// kConflict if its name is taken. REQUIRES: ListRecoverableBy gave it in this transaction.
Recovery Undrop(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                const Recoverable& dropped);

}  // namespace lakana::catalog
