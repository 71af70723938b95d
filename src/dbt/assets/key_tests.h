// What a dbt project's own tests and constraints promise about a node's key in every run.
#pragma once

#include <string>
#include <vector>

#include "dbt/conversion.h"

namespace lakana::dbt {

// Whether dbt fails if two rows have the same values in these columns.
bool IsTestedUnique(const Manifest& manifest, const Node& node,
                    const std::vector<std::string>& key);
// Adds a note unless dbt fails for a NULL in each of these columns.
void ReportNullableKey(Conversion& conversion, const Node& node,
                       const std::vector<std::string>& key);

}  // namespace lakana::dbt
