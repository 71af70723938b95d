// Compacts a table and expires its snapshots. Its content id stays, so nothing goes stale.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "query/context.h"

namespace lakana::maintenance {

struct TableOptions {
  // If these are unset, the table's properties apply, or else the settings.
  std::optional<std::int64_t> keep_days;
  std::optional<std::int64_t> keep_last;
  bool dry_run = false;
  // Set for automatic maintenance, which compacts only where that is clearly worthwhile.
  bool is_routine = false;
  std::int64_t now_ms = 0;  // The time up to which ages are measured, from catalog::ConfirmedTime.
};

struct TableReport {
  std::string name;
  std::int64_t compacted_files = 0;  // Counts both data files and delete files.
  std::int64_t new_files = 0;
  std::optional<std::int64_t> replaced_snapshot;  // The snapshot that was compacted.
  std::set<std::int64_t> expired;
  std::int64_t kept_snapshots = 0;
  std::string postponed;  // Why the work, or some of it, is left for the next time.
  std::optional<Error> error;
};

// Yields to every other writer. Throws only if it is cancelled. REQUIRES: the caller may maintain
// `table`, which has Iceberg metadata.
TableReport MaintainTable(const query::Context& context, const catalog::Object& table,
                          const TableOptions& options);

// Ends the time in which deleted tables can be brought back, for those that were deleted longer ago
// than their snapshots are kept. Returns how many.
std::int64_t ExpireDeletedTables(const query::Context& context, const TableOptions& options);

}  // namespace lakana::maintenance
