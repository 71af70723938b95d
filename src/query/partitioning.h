// Which partition spec a write's files get.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "iceberg/metadata.h"

namespace lakana::query {

// Makes it the default spec of `table`, which will have `fields`, and returns it. An asset gives
// its `partition_by`: an empty one ends what an earlier one began, and leaves alone what another
// engine set. Any other write keeps the table's, and is warned of each field that loses its column.
iceberg::PartitionSpec ChooseSpec(iceberg::TableMetadata& table,
                                  const std::vector<iceberg::Field>& fields,
                                  const std::optional<std::vector<std::string>>& partition_by,
                                  std::vector<std::string>& warnings);

// The table property that holds the id of the spec that a `partition_by` last gave.
inline constexpr const char* kDeclaredSpecProperty = "lakana.declared-spec-id";

bool HasDeclaredSpec(const iceberg::TableMetadata& table);

}  // namespace lakana::query
