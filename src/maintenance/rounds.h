// The maintenance that an instance does on its own, of every environment and storage root.
#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "maintenance/collector.h"
#include "maintenance/tables.h"

namespace lakana::maintenance {

// Those that have files to tend: tables, and views that were tables.
std::vector<catalog::Object> ListMaintained(db::Transaction& tx,
                                            const catalog::Environment& environment);
// The storage roots that only deleted environments used.
std::vector<std::string> ListAbandonedRoots(db::Transaction& tx);

// Names the table only if `is_visible`.
Error Explain(const Damage& damage, bool is_visible);

// Zero if a round is due.
Millis TimeToNextRound(const query::Services& services);
// Whether one was due, and is now this caller's to do.
bool ClaimRound(const query::Services& services);

// What goes wrong with one table or root is logged, and the rest goes on.
void DoRound(const query::Services& services, const Cancellation& cancel);

}  // namespace lakana::maintenance
