// Compares the types that a project declares with real ones. A deploy and a run use the same rules.
#pragma once

#include <optional>
#include <vector>

#include "iceberg/schema.h"
#include "project/manifest/manifest.h"

namespace lakana::project {

std::vector<iceberg::Field> DeclaredFields(const std::vector<ingest::ColumnType>& columns);

// Returns the fields of the asset's table, if its result has these. A history adds two.
std::vector<iceberg::Field> WithAddedFields(const Asset& asset,
                                            const std::vector<iceberg::Field>& result);

// Throws kQuery, with the column as its subject, unless the result has just the asset's
// `result_types`, or the asset has none.
void RequireResultTypes(const Asset& asset, const std::vector<engine::Column>& result);

// Returns an error unless the real table has each declared column, with that type or a narrower
// one. It may have more columns.
std::optional<Error> FindMisfit(const ExternalTable& table,
                                const std::vector<engine::Column>& real);

}  // namespace lakana::project
