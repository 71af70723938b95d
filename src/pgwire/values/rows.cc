#include "pgwire/values/rows.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "engine/types/export_casts.h"
#include "pgwire/protocol/bytes.h"
#include "pgwire/values/times.h"

namespace lakana::pgwire {
namespace {

using engine::Batch;

void AppendNumber(std::string& out, auto number, auto... format) {
  std::array<char, 40> text;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const char* end = std::to_chars(text.data(), text.data() + text.size(), number, format...).ptr;
  out.append(text.data(), static_cast<size_t>(end - text.data()));
}

// Writes the fewest digits that read back as the same number.
template <typename Float>
void AppendFloat(std::string& out, Float number) {
  constexpr auto kLeastWithExponent = static_cast<Float>(sizeof(Float) == 4 ? 1e6 : 1e15);
  const Float size = std::abs(number);
  if (std::isnan(number)) {
    out += "NaN";
  } else if (std::isinf(number)) {
    out += number > 0 ? "Infinity" : "-Infinity";
  } else {
    const bool is_plain =
        size == 0 || (size >= static_cast<Float>(1e-4) && size < kLeastWithExponent);
    AppendNumber(out, number, is_plain ? std::chars_format::fixed : std::chars_format::scientific);
  }
}

__uint128_t Magnitude(__int128_t number) {
  return number < 0 ? -static_cast<__uint128_t>(number) : static_cast<__uint128_t>(number);
}

void AppendDecimal(std::string& out, __int128_t unscaled, size_t scale) {
  if (unscaled < 0) out += '-';
  std::array<char, 40> digits;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  size_t count = 0;
  __uint128_t rest = Magnitude(unscaled);
  for (; rest > UINT64_MAX; rest /= 10) digits[count++] = static_cast<char>('0' + (rest % 10));
  // Dividing 64 bits is much quicker.
  for (auto small = static_cast<uint64_t>(rest); small != 0 || count <= scale; small /= 10)
    digits[count++] = static_cast<char>('0' + (small % 10));
  while (count > 0) {
    if (count == scale) out += '.';
    out += digits[--count];
  }
}

// The binary format has groups of four decimal digits, counted from the point.
void PutDecimal(std::string& out, __int128_t unscaled, size_t scale) {
  constexpr std::array<uint16_t, 4> kDivisors = {10'000, 10, 100, 1000};
  std::array<uint16_t, 11> groups{};  // From the least significant.
  size_t end = 0;
  __uint128_t rest = Magnitude(unscaled);
  // The last group is filled up with zeros.
  for (uint16_t divisor = kDivisors[scale % 4]; rest != 0; divisor = kDivisors[0]) {
    groups[end++] = static_cast<uint16_t>(rest % divisor * (kDivisors[0] / divisor));
    rest /= divisor;
  }
  size_t first = 0;
  while (first < end && groups[first] == 0) ++first;
  PutInteger(out, static_cast<int16_t>(end - first));
  PutInteger(out, static_cast<int16_t>(end == 0 ? 0 : end - 1 - ((scale + 3) / 4)));
  PutInteger(out, static_cast<uint16_t>(unscaled < 0 ? 0x4000 : 0));
  PutInteger(out, static_cast<int16_t>(scale));
  while (end > first) PutInteger(out, groups[--end]);
}

// The engine flips a UUID's first bit, so that UUIDs sort as signed numbers.
void PutUuid(std::string& out, Batch& batch) {
  PutInteger(out, batch.Take<__uint128_t>() ^ (__uint128_t{1} << 127U));
}

template <typename Integer>
void PutSince2000(std::string& out, Integer since_1970, Integer before_2000) {
  using Limits = std::numeric_limits<Integer>;
  if (since_1970 == Limits::max()) return PutInteger(out, Limits::max());
  if (since_1970 <= -Limits::max()) return PutInteger(out, Limits::min());
  if (since_1970 <= Limits::min() + before_2000) {
    throw SqlError(sqlstate::kDatetimeFieldOverflow,
                   "a date is too early for PostgreSQL's binary format", "cast it to text");
  }
  PutInteger<Integer>(out, since_1970 - before_2000);
}

void AppendScalar(std::string& out, Batch& batch, const WireType& type) {
  using enum TypeKind;
  switch (type.scalar->kind) {
    case kBoolean:
      return out.push_back(batch.Take<bool>() ? 't' : 'f');
    case kSmallint:
      return AppendNumber(out, batch.Take<int16_t>());
    case kInteger:
      return AppendNumber(out, batch.Take<int32_t>());
    case kBigint:
      return AppendNumber(out, batch.Take<int64_t>());
    case kReal:
      return AppendFloat(out, batch.Take<float>());
    case kDouble:
      return AppendFloat(out, batch.Take<double>());
    case kNumeric:
      return AppendDecimal(out, batch.Take<__int128_t>(), type.scale);
    case kText:
      out += batch.TakeBytes();
      return;
    case kBytea:
      out += "\\x" + ToHex(batch.TakeBytes());
      return;
    case kUuid: {
      std::string bytes;
      PutUuid(bytes, batch);
      const std::string hex = ToHex(bytes);
      for (size_t i = 0; i < hex.size(); ++i) {
        if (i == 8 || i == 12 || i == 16 || i == 20) out += '-';
        out += hex[i];
      }
      return;
    }
    case kDate:
      return AppendDate(out, batch.Take<int32_t>());
    case kTime:
      return AppendTime(out, batch.Take<uint64_t>());
    case kTimestamp:
      return AppendTimestamp(out, batch.Take<int64_t>(), "");
    case kTimestampTz:
      return AppendTimestamp(out, batch.Take<int64_t>(), "+00");
    case kInterval:
      return AppendInterval(out, batch.Take<engine::Interval>());
  }
}

void PutScalar(std::string& out, Batch& batch, const WireType& type) {
  using enum TypeKind;
  switch (type.scalar->kind) {
    case kBoolean:
      return PutInteger(out, batch.Take<uint8_t>());
    case kSmallint:
      return PutInteger(out, batch.Take<uint16_t>());
    case kInteger:
    case kReal:
      return PutInteger(out, batch.Take<uint32_t>());
    case kBigint:
      if (type.scalar->oid == kOidOid)
        return PutInteger(out, static_cast<Oid>(batch.Take<uint64_t>()));
      [[fallthrough]];
    case kDouble:
    case kTime:
      return PutInteger(out, batch.Take<uint64_t>());
    case kNumeric:
      return PutDecimal(out, batch.Take<__int128_t>(), type.scale);
    case kText:
    case kBytea:
      out += batch.TakeBytes();
      return;
    case kUuid:
      return PutUuid(out, batch);
    case kDate:
      return PutSince2000(out, batch.Take<int32_t>(), kDaysBefore2000);
    case kTimestamp:
    case kTimestampTz:
      return PutSince2000(out, batch.Take<int64_t>(), kDaysBefore2000 * kMicrosPerDay);
    case kInterval: {
      const auto interval = batch.Take<engine::Interval>();
      PutInteger(out, interval.micros);
      PutInteger(out, interval.days);
      return PutInteger(out, interval.months);
    }
  }
}

void AppendArray(std::string& out, Batch& batch, const WireType& type) {
  out += '{';
  std::string element;
  for (uint64_t i = 0, count = batch.TakeListSize(); i < count; ++i) {
    if (i > 0) out += ',';
    if (batch.TakeNull()) {
      out += "NULL";
      continue;
    }
    element.clear();
    AppendScalar(element, batch, type);
    const bool needs_quotes = element.empty() ||
                              element.find_first_of("{},\"\\ \t\n\r\v\f") != kNoPosition ||
                              (element.size() == 4 && AsciiUpper(element) == "NULL");
    out += needs_quotes ? '"' + ReplaceAll(ReplaceAll(element, "\\", "\\\\"), "\"", "\\\"") + '"'
                        : element;
  }
  out += '}';
}

// Appends the next value's length, and then has `put` append the value. Returns false for NULL.
bool PutWithLength(std::string& out, Batch& batch, const auto& put) {
  PutInteger(out, int32_t{-1});
  if (batch.TakeNull()) return false;
  const size_t start = out.size();
  put();
  StoreInteger(&out[start - 4], static_cast<uint32_t>(out.size() - start));
  return true;
}

void PutArray(std::string& out, Batch& batch, const WireType& type) {
  const uint64_t count = batch.TakeListSize();
  PutInteger(out, int32_t{count == 0 ? 0 : 1});  // The number of dimensions.
  const size_t has_null_at = out.size();
  PutInteger(out, int32_t{0});
  PutInteger(out, type.scalar->oid);
  if (count == 0) return;
  PutInteger(out, static_cast<uint32_t>(count));
  PutInteger(out, int32_t{1});  // The first index.
  for (uint64_t i = 0; i < count; ++i) {
    if (!PutWithLength(out, batch, [&] { PutScalar(out, batch, type); }))
      StoreInteger(&out[has_null_at], int32_t{1});
  }
}

void PutValue(std::string& out, Batch& batch, const WireType& type, Format format) {
  if (type.is_array) return (format == Format::kText ? AppendArray : PutArray)(out, batch, type);
  return format == Format::kText ? AppendScalar(out, batch, type) : PutScalar(out, batch, type);
}

}  // namespace

std::string ForWire(const std::string& value, const engine::SqlType& from, const WireType& to) {
  const bool is_json = to.scalar->oid == kJsonOid;
  if (to.is_array && from.name != "NULL") {
    const std::string element =
        ForWire("__element", from.children.at(0).type, {to.scalar, false, to.precision, to.scale});
    if (element == "__element" && from.name == "LIST") return value;
    return fmt::format("list_transform({}, lambda __element: {})", value, element);
  }
  if (is_json && !to.is_array) return fmt::format("to_json({})", engine::ForJson(value, from));
  if (from.name == to.scalar->engine_name) return value;
  if (from.name == "DECIMAL" && to.scalar->kind == TypeKind::kNumeric) return value;
  return fmt::format("CAST({} AS {}{})", value, to.scalar->engine_name, to.is_array ? "[]" : "");
}

// It is flattened so that appending a few bytes is a store, and not a call of memcpy.
[[gnu::flatten]] void PutRow(std::string& out, Batch& batch, const std::vector<WireType>& types,
                             const Formats& formats) {
  const size_t start = out.size();
  try {
    const size_t begun = BeginReply(out, 'D');
    PutInteger(out, static_cast<uint16_t>(types.size()));
    for (size_t i = 0; i < types.size(); ++i)
      PutWithLength(out, batch, [&] { PutValue(out, batch, types[i], FormatAt(formats, i)); });
    if (out.size() - begun > INT32_MAX)
      throw Error(ErrorKind::kTooLarge, "a row takes over 2 GiB, which the protocol can't carry");
    EndReply(out, begun);
  } catch (...) {
    out.resize(start);
    throw;
  }
}

}  // namespace lakana::pgwire
