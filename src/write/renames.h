// Renames a table's columns ahead of a write, and offers that where a write would lose them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "catalog/objects.h"
#include "iceberg/schema.h"
#include "query/context_fwd.h"

namespace lakana::write {

// Returns `table` with metadata that has the new names, for a write to start from. No data file
// changes, and the renames take effect only when that write is published.
catalog::Object StageColumnRenames(const query::Context& context, catalog::Object table,
                                   std::vector<iceberg::ColumnRename> renames);

// How the writer declares `renamed_columns`, if it can.
enum class RenameSyntax : std::uint8_t { kNone, kYaml, kPython };

// Returns a hint that offers `renamed_columns`, or "" unless a column of `table` has vanished from
// `result` and another of its type has appeared.
std::string OfferRenames(const std::vector<iceberg::Field>& table,
                         const std::vector<iceberg::Field>& result, RenameSyntax syntax);
// Returns the hint for a result that its table refuses: the offer, or else `usual`.
std::string HintForMismatch(const std::string& offer, const std::string& usual);

}  // namespace lakana::write
