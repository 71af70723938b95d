// The rows that a run takes out of a source's table: it refuses to lose them by accident, and
// otherwise says how many went.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "catalog/tables/table_files.h"
#include "query/context.h"
#include "sources/changes.h"

namespace lakana::sources {

// Calls `read`, and ignores kCorrupt. A rebuild is how a damaged table is repaired, so damage must
// not stop it.
void UnlessDamaged(const std::function<void()>& read);

// For a run that replaces all the rows of `table` with those of the files in `now`. Throws
// kTransient if a file that gave it rows is empty, or lies behind a link that leads nowhere.
// Returns a warning for each such file that has really gone.
std::vector<std::string> CheckMissingFiles(const query::Context& context,
                                           const iceberg::TableMetadata& table,
                                           const Listing& listing, const Ledger& now);

// For a run that replaces all the rows of `table` with those of `update`. Returns a warning for
// each of the `suspects` that gave the table rows, and now has none, as when it was cut to its
// header.
std::vector<std::string> WarnOfEmptiedFiles(const query::Context& context,
                                            const iceberg::TableMetadata& table,
                                            const catalog::TableUpdate& update,
                                            std::vector<std::string> suspects);

// For an incremental run that replaces the rows of the `outdated` files. `old_rows` is a SELECT of
// those with the columns of `update`, whose files hold the new rows. Returns a warning for each
// file that no longer has all of its earlier rows.
std::vector<std::string> WarnOfOverwrittenRows(
    const query::Context& context, const std::string& old_rows,
    const std::map<std::string, std::int64_t>& old_counts, const catalog::TableUpdate& update,
    const std::vector<Outdated>& outdated);

}  // namespace lakana::sources
