// Which of a table's snapshots are kept.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "iceberg/metadata.h"

namespace lakana::catalog {

struct Retention {
  std::int64_t max_age_ms = 0;  // Counted from when a newer snapshot took its place.
  std::int64_t keep_last = 1;   // Of each branch.
};

// What the table's `history.expire.*` properties say, and else `fallback`.
Retention RetentionOf(const iceberg::TableMetadata& metadata, Retention fallback);

// Drops the refs that are past their own age, and returns the snapshots that neither `retention`
// nor a ref keeps. A branch's own limits come first.
std::set<std::int64_t> FindExpired(iceberg::TableMetadata& metadata, Retention retention,
                                   std::int64_t now_ms);

// Keeps the metadata of a busy table small: beyond the newest kRecentSnapshots, only the last of
// each day stays, and those that a ref or the table's properties keep.
inline constexpr std::int64_t kRecentSnapshots = 200;
void BoundHistory(iceberg::TableMetadata& metadata);

}  // namespace lakana::catalog
