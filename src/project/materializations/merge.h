// `materialize: merge`: each row of the result replaces the table's row with its key, or is added.
#pragma once

#include "project/materializations/rules.h"
#include "write/strategies/merge.h"

namespace lakana::project {

struct Merge {
  static constexpr std::string_view kName = "merge";
  static constexpr KeyPlaces kPlaces = kInSql | kInPython;
  static constexpr bool kKeepsRows = true;
  static constexpr std::string_view kWriteName = "a merge";
  static constexpr std::string_view kSparkObjection =
      "it replaces its table or appends to it, and doesn't merge";

  std::vector<std::string> unique_key;
  std::string delete_when;
  std::string on_missing;  // Empty for `keep`.
  bool allow_empty = false;

  static void Stored(auto& self, auto& store) {
    store.IfSet("unique_key", self.unique_key);
    store.IfSet("delete_when", self.delete_when);
    store.IfSet("on_missing", self.on_missing);
    store.IfSet("allow_empty", self.allow_empty);
  }
  std::vector<NeededKey> NeededKeys() const {
    if (!allow_empty) return {{"unique_key"}};
    return {{"unique_key"}, {"on_missing", "allow_empty"}};
  }
  std::vector<std::string> KeyColumns() const { return unique_key; }
  write::Strategy WriteStrategy(const write::RunTerms&) const {
    const write::Deletes deletes = write::Deletes::From(delete_when, on_missing, allow_empty);
    return write::Merge{unique_key, std::nullopt, deletes};
  }
  bool operator==(const Merge& other) const = default;
};

}  // namespace lakana::project
