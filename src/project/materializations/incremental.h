// `materialize: incremental`: only new rows are added. For a source of files, those are the rows of
// new files. Otherwise they are the rows whose `incremental_key` is above the table's highest.
#pragma once

#include "project/materializations/delete_keys.h"
#include "write/strategies/append_past_cursor.h"
#include "write/strategies/merge.h"
#include "write/strategies/replace_range.h"

namespace lakana::project {

struct Incremental {
  static constexpr std::string_view kName = "incremental";
  static constexpr KeyPlaces kPlaces = kInAnyAsset & ~kInSeed;
  static constexpr bool kKeepsRows = true;
  static constexpr std::string_view kWriteName = "an incremental write";
  static constexpr std::string_view kSparkObjection{};

  std::string incremental_key;          // Empty for a source of files.
  std::vector<std::string> unique_key;  // If set, the new rows are merged instead of appended.
  std::string lookback;                 // As the user wrote it.
  DeleteKeys deletes;                   // Only a database source may have `on_missing`.

  static void Stored(auto& self, auto& store) {
    store.IfSet("incremental_key", self.incremental_key);
    store.IfSet("unique_key", self.unique_key);
    store.IfSet("lookback", self.lookback);
    DeleteKeys::Stored(self.deletes, store);
  }
  std::vector<NeededKey> NeededKeys() const {
    std::vector<NeededKey> needed;
    if (!deletes.delete_when.empty()) {
      needed.push_back({"unique_key", "delete_when"});
    } else if (!deletes.on_missing.empty()) {
      needed.push_back({"unique_key", "on_missing"});
    }
    needed.push_back({"incremental_key"});
    return deletes.AddNeededKeys(std::move(needed));
  }
  std::vector<std::string> KeyColumns() const {
    std::vector<std::string> columns = unique_key;
    columns.push_back(incremental_key);
    return columns;
  }
  write::Strategy WriteStrategy(const write::RunTerms& run) const {
    const write::Cursor cursor{incremental_key, lookback};
    const write::Deletes flagged{deletes.delete_when};
    if (!unique_key.empty()) return write::Merge{unique_key, cursor, flagged, run};
    if (run.period || !lookback.empty()) return write::ReplaceRange{cursor, run};
    return write::AppendPastCursor{incremental_key};
  }
  bool operator==(const Incremental& other) const = default;
};

}  // namespace lakana::project
