// The outcome of a write: a change that is stored but not yet published, and what to report of it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/formats/period.h"
#include "catalog/publish.h"
#include "catalog/tables/table_files.h"

namespace lakana::write {

// Says which rows of a result a write took, when its cursor left the others out.
struct TakenRows {
  std::string key;                      // The cursor's column, as the table named it.
  std::optional<std::string> bound;     // The SQL constant in `test`, if it has one.
  std::string test;                     // The test, such as `> 7`, that the taken rows' keys pass.
  std::vector<std::string> unique_key;  // Set if a row replaces the table's row with the same key.
  std::string delete_flag;              // Set if a row may delete its key instead.
};

// The keys between the table's highest and a backfill's start, which later runs won't take.
struct KeyGap {
  std::string key;
  std::string above;  // These two are SQL constants, and lie outside the gap.
  std::string below;
  std::optional<Period> period;  // One that covers it.
};

struct StagedWrite {
  std::optional<catalog::ObjectChange> change;  // None if there is nothing to write.
  std::optional<std::int64_t> rows;             // None for a view.
  std::vector<std::string> warnings;
  catalog::TableUpdate update;
  // How many of `rows` replace an existing row. Set only for a merge.
  std::optional<std::int64_t> changed_rows;
  // The sources::HashListing of a source's files. Set only if it left no file for later.
  std::string listing;
  std::optional<TakenRows> taken;
  bool leaves_no_other_rows = false;  // Whether every row of the table is now one of the result.
  std::string accumulation;           // For the record of an asset's build: tasks::Accumulation.
  // How many of the table's rows were deleted by key, closed, or replaced as a range.
  std::int64_t removed_rows = 0;
  std::int64_t lost_rows = 0;  // How many rows of a replaced range have no successor.
  std::optional<KeyGap> gap;
  // For a column that the strategy adds, the result's column whose values it holds.
  std::map<std::string, std::string> derived;
  std::map<std::string, std::string> facts;  // More for the record of the asset's build.
};

}  // namespace lakana::write
