// What the strategies that match rows by a `unique_key` have in common.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "write/table_write.h"

namespace lakana::write {

// Returns the name that a query gives to the write's field at a position.
using ColumnNamer = std::function<std::string(std::size_t)>;

// Some of a write's fields, which together identify a row. NULLs match each other.
class UniqueKey {
 public:
  // Throws kQuery if the table's rows have no values in one of the columns.
  UniqueKey(const TableWrite& write, const std::vector<std::string>& names);

  const std::vector<std::size_t>& positions() const { return positions_; }
  bool Has(std::size_t position) const;
  std::vector<int> Ids() const;
  // Returns this key with one more column.
  UniqueKey With(std::size_t position) const;

  // Returns the columns, joined by commas.
  std::string Columns(const ColumnNamer& name) const;
  // Returns the condition that two rows have the same key.
  std::string Matches(const ColumnNamer& left, const ColumnNamer& right) const;

  // Looks for a key that several rows of the SELECT `rows` have, and describes it, as in "2 rows
  // with id = 7, and repeats 1 other key".
  std::optional<std::string> FindRepeat(const std::string& rows, const ColumnNamer& name) const;

 private:
  const TableWrite& write_;
  std::vector<std::size_t> positions_;
};

// The error for a result in which FindRepeat found `repeat`.
Error RepeatedKey(const std::string& repeat);

// Warns if `on_missing` deletes a large part of the table's `keys`, as after a cut-off export.
void WarnOfManyMissing(TableWrite& write, std::int64_t missing, std::int64_t keys);

}  // namespace lakana::write
