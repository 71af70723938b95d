// `materialize: history`: the table keeps every version of each key's row.
#pragma once

#include "project/materializations/rules.h"
#include "write/strategies/history.h"

namespace lakana::project {

struct History {
  static constexpr std::string_view kName = "history";
  static constexpr KeyPlaces kPlaces = kInSql | kInPython;
  static constexpr bool kKeepsRows = true;
  static constexpr std::string_view kWriteName = "a write to a history";
  static constexpr std::string_view kSparkObjection =
      "it replaces its table or appends to it, and doesn't close versions";

  std::vector<std::string> unique_key;
  std::vector<std::string> ignore_changes;
  std::string changed_at;
  std::string delete_when;
  std::string on_missing;  // Empty for `keep`.
  bool allow_empty = false;

  static void Stored(auto& self, auto& store) {
    store.IfSet("unique_key", self.unique_key);
    store.IfSet("ignore_changes", self.ignore_changes);
    store.IfSet("changed_at", self.changed_at);
    store.IfSet("delete_when", self.delete_when);
    store.IfSet("on_missing", self.on_missing);
    store.IfSet("allow_empty", self.allow_empty);
  }
  std::vector<NeededKey> NeededKeys() const {
    if (!allow_empty) return {{"unique_key"}};
    return {{"unique_key"}, {"on_missing", "allow_empty"}};
  }
  std::vector<std::string> KeyColumns() const { return unique_key; }
  write::Strategy WriteStrategy(const write::RunTerms& run) const {
    const write::Deletes deletes = write::Deletes::From(delete_when, on_missing, allow_empty);
    return write::History{unique_key, ignore_changes, changed_at, deletes, run.started_at};
  }
  bool operator==(const History& other) const = default;
};

}  // namespace lakana::project
