// The two ways in which a result can delete keys from a merge or a history.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "iceberg/schema.h"

namespace lakana::write {

// Says what happens to a key that the result lacks.
enum class OnMissing : std::uint8_t { kKeep, kDelete, kDeleteEvenIfEmpty };

struct Deletes {
  std::string flag;  // A row in which this column is true deletes its key. It may be empty.
  OnMissing on_missing = OnMissing::kKeep;

  bool DeletesMissing() const { return on_missing != OnMissing::kKeep; }
  // Throws kQuery unless `result` has the flag, as a boolean.
  void Check(const std::vector<iceberg::Field>& result) const;
  // Call it when the result is empty and the table has keys. Throws kQuery unless they may all go.
  void CheckEmptyResult() const;
};

}  // namespace lakana::write
