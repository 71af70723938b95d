// `materialize: history`: the table keeps every version of each key's row.
#pragma once

#include "project/materializations/delete_keys.h"
#include "write/strategies/history.h"

namespace lakana::project {

struct History {
  static constexpr std::string_view kName = "history";
  static constexpr KeyPlaces kPlaces = kInAnyAsset & ~kInSeed;
  static constexpr bool kKeepsRows = true;
  static constexpr std::string_view kWriteName = "a write to a history";
  static constexpr std::string_view kSparkObjection =
      "it replaces its table or appends to it, and doesn't close versions";

  std::vector<std::string> unique_key;
  std::vector<std::string> ignore_changes;
  std::string changed_at;
  DeleteKeys deletes;

  static void Stored(auto& self, auto& store) {
    store.IfSet("unique_key", self.unique_key);
    store.IfSet("ignore_changes", self.ignore_changes);
    store.IfSet("changed_at", self.changed_at);
    DeleteKeys::Stored(self.deletes, store);
  }
  std::vector<NeededKey> NeededKeys() const { return deletes.AddNeededKeys({{"unique_key"}}); }
  std::vector<std::string> KeyColumns() const { return unique_key; }
  write::Strategy WriteStrategy(const write::RunTerms& run) const {
    return write::History{unique_key, ignore_changes, changed_at, deletes.ForWrite(),
                          run.started_at};
  }
  bool operator==(const History& other) const = default;
};

}  // namespace lakana::project
