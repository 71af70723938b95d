// A table as an older snapshot has it, with that snapshot's columns and today's policies.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "catalog/policies.h"
#include "catalog/table_scan.h"
#include "engine/spliced_sql.h"
#include "iceberg/metadata.h"
#include "query/context.h"

namespace lakana::query {

struct Moment {
  std::string version;  // A snapshot's id, or a tag's or a branch's name.
  std::optional<std::int64_t> time_ms;
};

// Works out the value of one of the query's `AT` clauses. Throws kQuery.
Moment MomentOf(const Context& context, const engine::ParsedQuery& query,
                const engine::AtClause& at);

// The table's metadata, as if that snapshot and its schema were current. Throws kNotFound, and
// kInvalid for a view.
iceberg::TableMetadata MetadataAt(const Context& context, const catalog::Object& table,
                                  const Moment& moment);

// REQUIRES: the caller may read `table`.
engine::SplicedSql SelectAt(const Context& context, const catalog::Object& table,
                            const catalog::CallerPolicies& policies, const Moment& moment,
                            const iceberg::Predicate* wanted = nullptr);

}  // namespace lakana::query
