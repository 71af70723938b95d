// Conditions on rows, and whether a file or a manifest can hold a row that meets one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "iceberg/bounds.h"
#include "iceberg/manifest.h"

namespace lakana::iceberg {

// A value's place in SQL's order of its type. Text, binaries and uuids are their bytes. All else is
// an integer: a decimal is unscaled, and a float is its FloatRank.
using Rank = std::variant<Int128, std::string>;

// Both zeros are alike, and NaN is above infinity.
Int128 FloatRank(double value);
// Of a bound or a partition's value. Nothing if the bytes aren't of that type.
std::optional<Rank> RankOf(const Type& type, std::string_view bytes);
// The least that is greater.
Rank Next(const Rank& rank);
// The least that is above all text that starts with `prefix`, if there is any.
std::optional<Rank> AfterPrefix(std::string prefix);

// From `low` up to, but without, `high`. What is missing is no limit.
struct Range {
  std::optional<Rank> low;
  std::optional<Rank> high;
};

// As it is made, it holds for every row.
struct Predicate {
  enum class Kind : std::uint8_t {
    kAll,     // Each of `parts` holds.
    kAny,     // One does.
    kNull,    // The column is NULL.
    kWithin,  // It isn't, and lies in `range`.
  };

  Kind kind = Kind::kAll;
  std::vector<Predicate> parts;
  int field_id = 0;
  Type type;
  bool nested = false;  // Whether the column is inside a struct.
  Range range;

  bool IsTrivial() const;
};

// False only if the partitions, under `spec`, or the statistics prove that no row meets it.
bool MayMatch(const Predicate& predicate, const PartitionSpec& spec, const DataFile& file);
bool MayMatch(const Predicate& predicate, const PartitionSpec& spec, const ManifestFile& manifest);

}  // namespace lakana::iceberg
