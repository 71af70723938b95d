// Finds the rows that an incremental write passed over and that its table lacks: late rows, ties,
// rows with a NULL key, and corrections.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "query/bind.h"
#include "write/staged_write.h"

namespace lakana::write {

// How to tell whether the table holds a row of the result.
enum class RowMatch : std::uint8_t {
  kValues,
  // Compares the values that aren't times or uuids, unless no row matches even then. It is for a
  // result in which a column may differ from run to run.
  kSteadyValues,
  kKeys,  // Compares only keys, since the other columns are known to differ from the stored ones.
};

struct IncrementalWrite {
  catalog::Object table;  // The table after the write.
  const TakenRows& taken;
  RowMatch match = RowMatch::kValues;
};

struct PassedOver {
  enum class Extent : std::uint8_t {
    kWholeTable,   // The result has a row for each of the table's, so no other row is missing.
    kResult,       // The result was searched, and it may repeat rows that were found before.
    kNewRows,      // Only rows that are new since the last run were searched.
    kOnlyEvidence  // Some rows may be missing, but `rows` doesn't count them.
  };

  std::int64_t rows = 0;
  Extent extent = Extent::kResult;
  std::string fingerprint;  // The same for the same rows.
  // A period that holds the rows, if they are known and none has a NULL key.
  std::optional<Period> period;
};

// Counts the rows of a result that lie in the gap.
PassedOver SearchGap(const query::Context& context, const KeyGap& gap,
                     const query::BoundQuery& rows);

// Searches a result that is already computed, such as a Python asset's frame.
PassedOver SearchResult(const query::Context& context, const IncrementalWrite& write,
                        const query::BoundQuery& rows);

// The current snapshot of each table that a query read, by the table's folded name.
using InputSnapshots = std::map<std::string, std::int64_t>;

InputSnapshots SnapshotsOf(const query::Context& context,
                           const std::vector<catalog::Object>& inputs);

// Binds the query again, over the same versions of its inputs.
using Rebinder = std::function<query::BoundQuery(const query::TableResolver&)>;

// Searches a query's result. Small inputs are searched whole. With large inputs, it reads only the
// files that were added since `before` to the inputs that the key comes from.
PassedOver SearchQuery(const query::Context& context, const IncrementalWrite& write,
                       const query::BoundQuery& rows, const Rebinder& rebind,
                       const InputSnapshots& before);

// Searches on behalf of a query that another engine runs, and finds only evidence. It reads the
// statistics of the files that were appended since `before` to those of `inputs` that have a column
// of the key's name and type.
PassedOver SearchStatistics(const query::Context& context, const IncrementalWrite& write,
                            const std::vector<catalog::Object>& inputs,
                            const InputSnapshots& before);

}  // namespace lakana::write
