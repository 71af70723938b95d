#include "pgwire/snapshot.h"

#include "base/lookup.h"
#include "pgwire/protocol/sql_error.h"

namespace lakana::pgwire {

Snapshot::Snapshot(const query::Context& context) {
  context.database.Read([&](db::Transaction& tx) {
    for (const catalog::Object& object : catalog::ListObjects(tx, context.environment))
      versions_[object.id] = object.version;
  });
}

// The error names no table, since the caller may not know of one that lies beneath a view.
void Snapshot::Check(const std::vector<catalog::Object>& objects) const {
  for (const catalog::Object& object : objects) {
    if (ValueOrEmpty(versions_, object.id) == object.version) continue;
    throw SqlError(sqlstate::kSerializationFailure,
                   "a table that this query reads has changed since the transaction's first query",
                   "run the transaction again, or use the isolation level READ COMMITTED");
  }
}

}  // namespace lakana::pgwire
