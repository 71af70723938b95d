#include "iceberg/manifests/bounds.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstring>

#include "base/hash.h"
#include "base/text.h"

namespace lakana::iceberg {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kTruncation = 16;
constexpr int64_t kMicrosPerSecond = 1'000'000;

template <typename T>
std::string LittleEndian(T value) {
  std::string bytes(sizeof value, '\0');
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

// Parses `1.5` at scale 3 as 1500. Returns nullopt if digits would be lost.
std::optional<Int128> ParseScaled(std::string_view text, size_t scale) {
  const bool negative = text.starts_with('-');
  const auto parts = Split(text.substr(negative ? 1 : 0), '.');
  const std::string fraction = parts.size() == 2 ? parts[1] : "";
  if (parts.size() > 2 || fraction.size() > scale || text.empty()) return std::nullopt;
  Int128 value = 0;
  for (const char c : parts[0] + fraction + std::string(scale - fraction.size(), '0')) {
    if (c < '0' || c > '9' || __builtin_mul_overflow(value, 10, &value) ||
        __builtin_add_overflow(value, c - '0', &value)) {
      return std::nullopt;
    }
  }
  return negative ? -value : value;
}

// Accepts only the years 1 to 9999, so it rejects `infinity` and `(BC)` dates.
std::optional<int64_t> ParseDays(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto part = [&](size_t at, size_t length) {
    return static_cast<int>(ParseInteger(text.substr(at, length)).value_or(0));
  };
  const auto date = std::chrono::year(part(0, 4)) / part(5, 2) / part(8, 2);
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

std::optional<int64_t> ParseTime(std::string_view text) {
  const auto parts = Split(text, ':');
  if (parts.size() != 3) return std::nullopt;
  const auto hours = ParseInteger(parts[0]);
  const auto minutes = ParseInteger(parts[1]);
  const auto micros = ParseScaled(parts[2], 6);
  if (!hours || !minutes || !micros) return std::nullopt;
  return (((*hours * 60) + *minutes) * 60 * kMicrosPerSecond) + static_cast<int64_t>(*micros);
}

std::optional<int64_t> ParseTimestamp(std::string_view text) {
  if (text.ends_with("+00")) text.remove_suffix(3);
  if (text.size() < 19) return std::nullopt;
  const auto days = ParseDays(text.substr(0, 10));
  const auto time = ParseTime(text.substr(11));
  if (!days || !time) return std::nullopt;
  return (*days * 86'400 * kMicrosPerSecond) + *time;
}

template <typename T>
std::optional<std::string> FloatBound(std::string_view text, bool upper) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || std::isnan(value)) return {};
  // The engine doesn't distinguish -0.0 from 0.0, but Iceberg does.
  if (value == 0) value = upper ? T{0} : -T{0};
  return LittleEndian(value);
}

std::optional<std::string> StringBound(std::string_view text, bool upper) {
  std::string prefix(Prefix(text, kTruncation));
  if (!upper || prefix.size() == text.size()) return prefix;
  while (!prefix.empty()) {
    const size_t last = Prefix(prefix, CountCharacters(prefix) - 1).size();
    int32_t code = 0;
    utf8proc_iterate(reinterpret_cast<const uint8_t*>(&prefix[last]), -1, &code);
    prefix.resize(last);
    code = code == 0xD7FF ? 0xE000 : code + 1;
    if (code > 0x10FFFF) continue;
    std::array<uint8_t, 4> bytes{};
    return prefix.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
  }
  return std::nullopt;
}

std::optional<std::string> BinaryBound(std::string_view hex, bool upper) {
  auto bytes = FromHex(hex);
  if (!bytes || bytes->size() <= kTruncation) return bytes;
  bytes->resize(kTruncation);
  return upper ? AfterPrefix(*bytes) : bytes;
}

template <typename T>
std::optional<std::string> NumberBound(std::optional<int64_t> value) {
  return value ? std::optional(LittleEndian(static_cast<T>(*value))) : std::nullopt;
}

std::optional<std::string> Bound(const Type& type, std::string_view text, bool upper) {
  switch (type.id) {
    case TypeId::kBoolean:
      return NumberBound<int8_t>(ParseInteger(text));
    case TypeId::kInt:
      return NumberBound<int32_t>(ParseInteger(text));
    case TypeId::kLong:
      return NumberBound<int64_t>(ParseInteger(text));
    case TypeId::kFloat:
      return FloatBound<float>(text, upper);
    case TypeId::kDouble:
      return FloatBound<double>(text, upper);
    case TypeId::kDate:
      return NumberBound<int32_t>(ParseDays(text));
    case TypeId::kTime:
      return NumberBound<int64_t>(ParseTime(text));
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return NumberBound<int64_t>(ParseTimestamp(text));
    case TypeId::kString:
      return StringBound(text, upper);
    case TypeId::kBinary:
      return BinaryBound(text, upper);
    case TypeId::kDecimal: {
      // Leave out a negative bound. Some releases of Polars misread one, and lose rows.
      const auto value = ParseScaled(text, type.scale);
      return value && *value >= 0 ? std::optional(EncodeDecimal(*value)) : std::nullopt;
    }
    default:  // A uuid has none either: Java's library would compare them as signed, and lose rows.
      return std::nullopt;
  }
}

}  // namespace

Bounds BoundsFromText(const Type& type, std::string_view min, std::string_view max) {
  return {Bound(type, min, false), Bound(type, max, true)};
}

std::optional<Int128> DecodeNumber(const Type& type, std::string_view bytes) {
  std::string big_endian(bytes);
  if (type.id != TypeId::kDecimal) {
    if (bytes.size() != 4 && bytes.size() != 8) return std::nullopt;
    std::ranges::reverse(big_endian);
  }
  if (bytes.empty() || bytes.size() > sizeof(Int128)) return std::nullopt;
  Int128 value = (big_endian.front() & 0x80) != 0 ? -1 : 0;
  for (const char byte : big_endian) value = (value << 8) | static_cast<uint8_t>(byte);
  return value;
}

std::optional<double> DecodeFloat(std::string_view bytes) {
  const auto bits = DecodeNumber({TypeId::kLong}, bytes);
  if (!bits) return std::nullopt;
  if (bytes.size() == 4) return std::bit_cast<float>(static_cast<int32_t>(*bits));
  return std::bit_cast<double>(static_cast<int64_t>(*bits));
}

std::optional<std::string> AfterPrefix(std::string prefix) {
  prefix.resize(prefix.find_last_not_of('\xFF') + 1);
  if (prefix.empty()) return std::nullopt;
  prefix.back() = static_cast<char>(static_cast<uint8_t>(prefix.back()) + 1);
  return prefix;
}

std::string EncodeLong(int64_t value) { return LittleEndian(value); }

std::string EncodeDouble(double value) {
  return LittleEndian(std::isnan(value) ? double{NAN} : value);
}

std::string EncodeDecimal(Int128 unscaled) {
  std::string bytes;
  do {
    bytes.insert(bytes.begin(), static_cast<char>(unscaled & 0xFF));
    unscaled >>= 8;
  } while (unscaled != ((bytes.front() & 0x80) != 0 ? -1 : 0));
  return bytes;
}

std::string FormatDecimal(Int128 unscaled, int scale) {
  const bool negative = unscaled < 0;
  std::string digits;
  for (int place = 0; unscaled != 0 || place <= scale; ++place, unscaled /= 10) {
    if (place == scale && scale > 0) digits.insert(digits.begin(), '.');
    digits.insert(digits.begin(),
                  static_cast<char>('0' + std::abs(static_cast<int>(unscaled % 10))));
  }
  return negative ? "-" + digits : digits;
}

}  // namespace lakana::iceberg
