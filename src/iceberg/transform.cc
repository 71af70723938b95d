#include "iceberg/transform.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstring>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace lakana::iceberg {
namespace {

using enum Transform::Kind;
using enum TypeId;

// The transforms' names, indexed by Transform::Kind.
constexpr std::array<std::string_view, 8> kNames = {"identity", "void",  "bucket", "truncate",
                                                    "year",     "month", "day",    "hour"};

constexpr int64_t kMicrosPerHour = kMicrosPerDay / 24;
// The calendar repeats after 400 years, so std::chrono's narrow years serve for any date.
constexpr int64_t kDaysPerEra = 146'097;
constexpr int64_t kMonthsPerEra = 4'800;

// MurmurHash3's 32-bit variant for x86, with the seed 0.
uint32_t Murmur3(std::string_view bytes) {
  uint32_t hash = 0;
  for (size_t at = 0; at < bytes.size(); at += 4) {
    const size_t size = std::min<size_t>(4, bytes.size() - at);
    uint32_t word = 0;
    std::memcpy(&word, &bytes[at], size);
    hash ^= std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
    if (size == 4) hash = (std::rotl(hash, 13) * 5) + 0xe6546b64U;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13)) * 0xc2b2ae35U;
  return hash ^ (hash >> 16);
}

Int128 MonthOf(Int128 days) {
  const Int128 era = FloorDivide(days, kDaysPerEra);
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(static_cast<int>(days - (era * kDaysPerEra))))};
  return (era * kMonthsPerEra) + (Int128{static_cast<int>(date.year()) - 1970} * 12) +
         static_cast<unsigned>(date.month()) - 1;
}

Int128 FirstDayOf(Int128 month) {
  const Int128 era = FloorDivide(month, kMonthsPerEra);
  const std::chrono::months rest(static_cast<int>(month - (era * kMonthsPerEra)));
  const std::chrono::sys_days day = (std::chrono::year(1970) / 1 / 1) + rest;
  return (era * kDaysPerEra) + day.time_since_epoch().count();
}

Int128 ApplyToNumber(const Transform& transform, const Type& source, Int128 number) {
  if (transform.kind == kTruncate) return FloorDivide(number, transform.width) * transform.width;
  if (transform.kind == kHour) return FloorDivide(number, kMicrosPerHour);
  const Int128 days = source.id == kDate ? number : FloorDivide(number, kMicrosPerDay);
  if (transform.kind == kDay) return days;
  return transform.kind == kMonth ? MonthOf(days) : FloorDivide(MonthOf(days), 12);
}

bool Holds(const Type& type, Int128 number) {
  if (type.id == kLong) return number == static_cast<int64_t>(number);
  if (type.id != kDecimal) return number == static_cast<int32_t>(number);
  for (int digit = 0; digit < type.precision; ++digit) number /= 10;
  return number == 0;
}

}  // namespace

std::optional<Transform> Transform::Parse(std::string_view text) {
  const size_t bracket = text.find('[');
  const auto* name = std::ranges::find(kNames, AsciiLower(text.substr(0, bracket)));
  if (name == kNames.end()) return std::nullopt;
  const auto kind = static_cast<Kind>(name - kNames.begin());
  if (kind != kBucket && kind != kTruncate)
    return bracket == std::string_view::npos ? std::optional(Transform{kind}) : std::nullopt;
  if (bracket == std::string_view::npos || !text.ends_with(']')) return std::nullopt;
  const int64_t width =
      ParseInteger(text.substr(bracket + 1, text.size() - bracket - 2)).value_or(0);
  if (width < 1 || width > INT32_MAX) return std::nullopt;
  return Transform{kind, static_cast<int>(width)};
}

std::string_view Transform::Name() const { return kNames.at(static_cast<size_t>(kind)); }

std::string Transform::ToString() const {
  return width > 0 ? fmt::format("{}[{}]", Name(), width) : std::string(Name());
}

bool Transform::Accepts(const Type& source) const {
  const TypeId id = source.id;
  if (source.IsNested()) return false;
  if (IsOfTime()) return id == kTimestamp || id == kTimestampTz || (id == kDate && kind != kHour);
  if (kind == kBucket) return id != kBoolean && id != kFloat && id != kDouble;
  return kind != kTruncate || id == kInt || id == kLong || id == kDecimal || id == kString ||
         id == kBinary;
}

Type Transform::ResultType(const Type& source) const {
  if (kind == kDay) return {kDate};
  return kind == kBucket || IsOfTime() ? Type{kInt} : source;
}

std::optional<std::string> Transform::Apply(const Type& source, std::string_view value) const {
  if (kind == kVoid) return std::nullopt;
  if (kind == kIdentity) return std::string(value);
  if (kind == kBucket) return EncodeLong((Murmur3(value) & INT32_MAX) % width);
  if (source.id == kString) return std::string(Prefix(value, width));
  if (source.id == kBinary) return std::string(value.substr(0, width));
  const Int128 number = DecodeNumber(source, value).value();
  const Int128 result = ApplyToNumber(*this, source, number);
  if (!Holds(ResultType(source), result)) {
    throw Error(
        ErrorKind::kQuery,
        IsOfTime()
            ? "a date or timestamp in `partition_by` is infinite, or too far from 1970 to partition"
            : fmt::format(
                  "`truncate` in `partition_by` would round {} below its type's lowest value",
                  FormatDecimal(number, source.scale)));
  }
  return source.id == kDecimal ? EncodeDecimal(result) : EncodeLong(static_cast<int64_t>(result));
}

Int128 Transform::Start(const Type& source, int64_t result) const {
  if (kind == kHour) return Int128{result} * kMicrosPerHour;
  const Int128 day = kind == kDay ? result : FirstDayOf(Int128{result} * (kind == kYear ? 12 : 1));
  return source.id == kDate ? day : day * kMicrosPerDay;
}

Int128 FloorDivide(Int128 number, Int128 divisor) {
  return (number / divisor) - (number % divisor < 0 ? 1 : 0);
}

}  // namespace lakana::iceberg
