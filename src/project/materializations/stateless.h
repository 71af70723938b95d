// The materializations that make their whole result anew in each run.
#pragma once

#include <cstdint>
#include <optional>

#include "project/materializations/rules.h"
#include "write/strategies/replace.h"

namespace lakana::project {

// The result replaces the table's rows.
struct Table {
  static constexpr std::string_view kName = "table";
  static constexpr KeyPlaces kPlaces = kInAnyAsset;
  static constexpr bool kKeepsRows = false;
  static constexpr std::string_view kWriteName = "a replacement";
  static constexpr std::string_view kSparkObjection{};

  static void Stored(auto& /*self*/, auto& /*store*/) {}
  std::vector<NeededKey> NeededKeys() const { return {}; }
  std::vector<std::string> KeyColumns() const { return {}; }
  write::Strategy WriteStrategy(const write::RunTerms&) const { return write::Replace(); }
  bool operator==(const Table& other) const = default;
};

// The query is stored, and runs whenever the view is read.
struct View {
  static constexpr std::string_view kName = "view";
  static constexpr KeyPlaces kPlaces = kInSql;
  static constexpr bool kKeepsRows = false;
  static constexpr std::string_view kWriteName = "a view";
  static constexpr std::string_view kSparkObjection = "a view runs with its reader's query";

  static void Stored(auto& /*self*/, auto& /*store*/) {}
  std::vector<NeededKey> NeededKeys() const { return {}; }
  std::vector<std::string> KeyColumns() const { return {}; }
  write::Strategy WriteStrategy(const write::RunTerms&) const { return write::Replace(); }
  bool operator==(const View& other) const = default;
};

// Each run stores a new version of some files. `output="artifact"` chooses it, not `materialize`.
struct Artifact {
  static constexpr std::string_view kName = "artifact";
  static constexpr KeyPlaces kPlaces = 0;
  static constexpr bool kKeepsRows = false;
  static constexpr std::string_view kWriteName = "a new version";
  static constexpr std::string_view kSparkObjection = "it makes a table";

  std::optional<std::int64_t> keep_versions;

  static void Stored(auto& self, auto& store) { store.IfSet("keep_versions", self.keep_versions); }
  std::vector<NeededKey> NeededKeys() const { return {}; }
  std::vector<std::string> KeyColumns() const { return {}; }
  write::Strategy WriteStrategy(const write::RunTerms&) const { return write::Replace(); }
  bool operator==(const Artifact& other) const = default;
};

}  // namespace lakana::project
