// A type 2 dimension: the table keeps every version of each key, with the time that it was valid.
// One join with the current versions finds the rows that differ, and only those are kept. They are
// then put in order for each key, and each that changes something ends one version or starts one.
// Closed versions go to files of their own, which no later write has to read in full or rewrite.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "write/deletes.h"
#include "write/strategy.h"

namespace lakana::write {

inline constexpr const char* kValidFrom = "valid_from";
inline constexpr const char* kValidTo = "valid_to";

struct History {
  static constexpr bool kKeepsRows = true;

  std::vector<std::string> unique_key;
  std::vector<std::string> ignore_changes;
  // The column that dates each row. If it is set, the result may have several rows for a key.
  std::string changed_at;
  Deletes deletes;
  std::int64_t run_time = 0;  // In milliseconds. It dates whatever `changed_at` doesn't.

  std::vector<iceberg::Field> TableFields(std::vector<iceberg::Field> result) const;
  std::string Narrowing(const query::Context&, const catalog::Object&) const { return ""; }
  void Write(TableWrite& write, const query::BoundQuery& rows) const;
};

}  // namespace lakana::write
