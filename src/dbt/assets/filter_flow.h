// Decides from a parsed query whether dbt's filter on an input is also a filter on the result.
//
// Only known shapes pass. From the filter to the result, each SELECT must hand on the filtered
// column unchanged, and make each of its rows from one filtered row.
#pragma once

#include <string>

#include "dbt/conversion.h"

namespace lakana::dbt {

// Whether the one cursor in `later_sql` keeps the same rows as it would on the result's `key`.
bool CursorReachesResult(Conversion& conversion, const Node& node, const std::string& later_sql,
                         const std::string& key);
// The same for the filter that a batch puts on each input's `event_time`.
bool BatchReachesResult(Conversion& conversion, const Node& node, const std::string& sql,
                        const std::string& key);

}  // namespace lakana::dbt
