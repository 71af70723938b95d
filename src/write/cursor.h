// An incremental write's cursor: a column whose highest stored value, the high-water mark, tells
// which rows of a result are new.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "write/strategy.h"

namespace lakana::iceberg {
struct TableMetadata;
}  // namespace lakana::iceberg

namespace lakana::write {

struct Cursor {
  // Says whether the rows that are exactly at the mark are taken again.
  enum class Start : std::uint8_t { kAfterMark, kAtMark };

  std::string key;
  std::string lookback;  // If set, the mark is lowered by this duration or number.

  // Throws kQuery unless `result` has the key, with a type that suits a cursor and the lookback.
  void Check(const std::vector<iceberg::Field>& result) const;
  // Returns a condition that the new rows meet, or "" if all rows are new.
  std::string Narrowing(const query::Context& context, const catalog::Object& target,
                        Start start) const;
  // Returns the new rows among `rows`, and records the test in the write's `taken`.
  query::BoundQuery Take(TableWrite& write, query::BoundQuery rows, Start start) const;
};

bool CanBeIncrementalKey(const iceberg::Type& type);

// Throws kQuery if the table has rows, and they have no values in the write's column `key`.
void RefuseNewCursor(const TableWrite& write, const std::string& key);

// Returns the high-water mark minus `lookback`, as a constant that the engine can push down as a
// filter. Returns nothing if every key is NULL, or if no key can be below that value.
std::optional<std::string> LowestWantedKey(const query::Context& context,
                                           const iceberg::TableMetadata& table,
                                           const iceberg::Field& key, const std::string& lookback);

// Returns the column `name`, which the option `setting` refers to. Throws kQuery if it is missing.
const iceberg::Field& FindKey(const std::vector<iceberg::Field>& result, const std::string& name,
                              std::string_view setting);

// Returns the name that engine::SelectFrom gives to `column`, which `rows` must have.
std::string PositionalNameOf(const query::BoundQuery& rows, const std::string& column);

}  // namespace lakana::write
