// How one table's columns and rows differ from another's, as far as the caller may see them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "query/bind.h"

namespace lakana::query {

// An older snapshot of a table, under the caller's policies. Throws kNotFound.
// REQUIRES: the caller may read `name`.
BoundQuery BindSnapshot(const Context& context, const std::string& name, std::int64_t snapshot_id);

struct DiffSide {
  std::string label;               // For messages: "in `prod`".
  std::optional<BoundQuery> rows;  // None where the table doesn't exist.
};

// Compares the columns that both have. Without a key, a row that changed is one removed and one
// added. Throws kQuery for a key that a side lacks, or that repeats. REQUIRES: a side has rows.
Json Diff(const Context& context, const DiffSide& before, const DiffSide& after,
          const std::vector<std::string>& key, std::int64_t samples);

}  // namespace lakana::query
