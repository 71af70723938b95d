// What every materialization must declare. docs/contributing/architecture.md says how to add one.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "project/manifest/kinds.h"
#include "write/run_terms.h"
#include "write/strategy.h"

namespace lakana::project {

// A key that must be given, because of the key `needed_by`.
struct NeededKey {
  std::string_view key;
  std::string_view needed_by = "materialize";
};

// Lists the keys that a materialization's `Stored` names.
struct KeyNames {
  std::vector<std::string> names;

  void IfSet(const char* name, const auto& /*member*/) { names.emplace_back(name); }
};

// A materialization is a struct whose data members are its own keys.
template <typename T>
concept IsMaterialization = std::regular<T> && requires(const T self, KeyNames keys) {
  // The value of `materialize` that chooses it.
  { T::kName } -> std::convertible_to<std::string_view>;
  // The kinds of asset whose `materialize` may have that value.
  { T::kPlaces } -> std::convertible_to<KeyPlaces>;
  // Whether a run builds on the table's rows. Only a full refresh may then discard them.
  { T::kKeepsRows } -> std::convertible_to<bool>;
  // What a refusal calls its write, as in "a merge".
  { T::kWriteName } -> std::convertible_to<std::string_view>;
  // Why an asset on Spark can't have it, or "" if it can.
  { T::kSparkObjection } -> std::convertible_to<std::string_view>;
  // Calls `store.IfSet(key, member)` for each data member. Each key is a row of keys/key_table.cc.
  { T::Stored(self, keys) } -> std::same_as<void>;
  // Returns the keys that an asset with these members must give.
  { self.NeededKeys() } -> std::same_as<std::vector<NeededKey>>;
  // Returns the columns by which it matches new rows to old ones. Their types can't evolve.
  { self.KeyColumns() } -> std::same_as<std::vector<std::string>>;
  // Returns how a result is written to the table in a run. Views and artifacts never ask.
  { self.WriteStrategy(write::RunTerms()) } -> std::same_as<write::Strategy>;
};

}  // namespace lakana::project
