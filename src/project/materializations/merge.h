// `materialize: merge`: each row of the result replaces the table's row with its key, or is added.
#pragma once

#include "project/materializations/delete_keys.h"
#include "write/strategies/merge.h"

namespace lakana::project {

struct Merge {
  static constexpr std::string_view kName = "merge";
  static constexpr KeyPlaces kPlaces = kInAnyAsset & ~kInSeed;
  static constexpr bool kKeepsRows = true;
  static constexpr std::string_view kWriteName = "a merge";
  static constexpr std::string_view kSparkObjection =
      "it replaces its table or appends to it, and doesn't merge";

  std::vector<std::string> unique_key;
  DeleteKeys deletes;

  static void Stored(auto& self, auto& store) {
    store.IfSet("unique_key", self.unique_key);
    DeleteKeys::Stored(self.deletes, store);
  }
  std::vector<NeededKey> NeededKeys() const { return deletes.AddNeededKeys({{"unique_key"}}); }
  std::vector<std::string> KeyColumns() const { return unique_key; }
  write::Strategy WriteStrategy(const write::RunTerms&) const {
    return write::Merge{unique_key, std::nullopt, deletes.ForWrite()};
  }
  bool operator==(const Merge& other) const = default;
};

}  // namespace lakana::project
