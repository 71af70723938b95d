// Policies are attached by id, but some of what goes with them is stored by name: their text, their
// lifts, and the policies that wait for a table. These functions follow a rename with all that.
#pragma once

#include <string>
#include <vector>

#include "catalog/security/policies.h"

namespace lakana::catalog {

// Returns the policy with its text and its columns' names as they are after `renames`.
Policy WithRenames(Policy policy, const std::vector<iceberg::ColumnRename>& renames);
// Whether the policy masks or reads the column.
bool ConcernsColumn(const Policy& policy, std::int64_t column_id);

// REQUIRES: the table, if there is one, is already named `to`.
void MovePolicies(db::Transaction& tx, const Environment& environment, const std::string& from,
                  const std::string& to);
// Follows `table.renames.columns`.
void RenameColumnsInPolicies(db::Transaction& tx, const Environment& environment,
                             const Object& table);
// Makes a copy of each of the table's policies wait for the next table that is named `name`.
void LeavePoliciesAt(db::Transaction& tx, const Environment& environment, const Object& table,
                     const std::string& name);

}  // namespace lakana::catalog
