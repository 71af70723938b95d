// SQL that tells whether rows are identical. NULL and NaN equal themselves. To SQL, -0.0 equals
// 0.0, but writing one over the other is a change.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "write/table_write.h"

namespace lakana::write {

// Returns the condition that two values differ. It may be NULL instead of false.
std::string Differs(const std::string& a, const std::string& b, const iceberg::Type& type);

// Adds SQL values that are all equal, for two rows, only if the rows have the same `value`.
void AddIdentifyingValues(const std::string& value, const iceberg::Type& type,
                          std::vector<std::string>& values);

enum class Compared : std::uint8_t { kByValues, kByHashes };

// Counts the rows of the SELECT `rows` that `others` lacks. Both have the write's fields, named by
// position. Hashes are faster, and good enough for a report or a question.
std::int64_t CountRowsNotIn(const TableWrite& write, const std::string& rows,
                            const std::string& others, Compared compared);

}  // namespace lakana::write
