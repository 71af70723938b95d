#include "pgwire/values/parameters.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <set>
#include <vector>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "pgwire/protocol/bytes.h"
#include "pgwire/values/times.h"
#include "pgwire/values/types.h"

namespace lakana::pgwire {
namespace {

using Elements = std::vector<std::optional<std::string>>;

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr int64_t kMostDecimalDigits = 38;

Error BadValue(std::string_view type, std::string_view text) {
  return SqlError(sqlstate::kInvalidTextRepresentation,
                  fmt::format("`{}` is not a valid {}", Prefix(text, 80), type));
}

Error TooManyDigits() {
  return SqlError(sqlstate::kNumericValueOutOfRange, "a numeric value has more than 38 digits",
                  "round it, or send it as a float");
}

Error SeveralDimensions() {
  return SqlError(sqlstate::kFeatureNotSupported, "an array can have only one dimension here");
}

// Binary values are first written as PostgreSQL's text, so that one reader serves both formats.

std::string TextOfBinaryNumeric(ByteReader& bytes) {
  const int groups = bytes.Take<uint16_t>();
  const int weight = bytes.Take<int16_t>();
  const auto sign = bytes.Take<uint16_t>();
  const int scale = bytes.Take<uint16_t>();
  if (sign == 0xC000) return "NaN";
  if (sign > 0xC000) return sign == 0xD000 ? "Infinity" : "-Infinity";
  if (std::max({groups, std::abs(weight), scale}) > kMostDecimalDigits) throw TooManyDigits();
  std::string digits = "0";
  for (int i = 0; i < groups; ++i) digits += fmt::format("{:04}", bytes.Take<uint16_t>());
  // The groups stand for `digits` times ten to the power of `exponent`.
  const int exponent = 4 * (weight + 1 - groups);
  digits.resize(std::max<int64_t>(1, std::ssize(digits) + exponent + scale), '0');
  return fmt::format("{}{}e-{}", sign == 0 ? "" : "-", digits, scale);
}

template <typename Integer>
Integer Since1970(Integer since_2000, Integer before_2000) {
  using Limits = std::numeric_limits<Integer>;
  if (since_2000 == Limits::max() || since_2000 == Limits::min()) return since_2000;
  if (since_2000 < Limits::max() - before_2000) return since_2000 + before_2000;
  throw SqlError(sqlstate::kDatetimeFieldOverflow, "a date is too late for the engine");
}

std::string TextOfBinaryScalar(const PgType& type, ByteReader& bytes) {
  std::string text;
  using enum TypeKind;
  switch (type.kind) {
    case kBoolean:
      return bytes.Take<uint8_t>() != 0 ? "t" : "f";
    case kSmallint:
      return std::to_string(bytes.Take<int16_t>());
    case kInteger:
      return std::to_string(bytes.Take<int32_t>());
    case kBigint:
      return std::to_string(type.oid == kOidOid ? int64_t{bytes.Take<Oid>()}
                                                : bytes.Take<int64_t>());
    case kReal:
      return fmt::to_string(std::bit_cast<float>(bytes.Take<uint32_t>()));
    case kDouble:
      return fmt::to_string(std::bit_cast<double>(bytes.Take<uint64_t>()));
    case kNumeric:
      return TextOfBinaryNumeric(bytes);
    case kText:
      if (type.oid == kJsonbOid) bytes.Bytes(1);  // The format's version.
      return std::string(bytes.Rest());
    case kBytea:
      return "\\x" + ToHex(bytes.Rest());
    case kUuid:
      return ToHex(bytes.Bytes(16));
    case kDate:
      AppendDate(text, Since1970(bytes.Take<int32_t>(), kDaysBefore2000));
      break;
    case kTime:
      AppendTime(text, bytes.Take<uint64_t>());
      break;
    case kTimestamp:
    case kTimestampTz:
      AppendTimestamp(text, Since1970(bytes.Take<int64_t>(), kDaysBefore2000 * kMicrosPerDay),
                      "+00");
      break;
    case kInterval: {
      const auto micros = bytes.Take<int64_t>();
      const auto days = bytes.Take<int32_t>();
      return fmt::format("{} months {} days {} microseconds", bytes.Take<int32_t>(), days, micros);
    }
  }
  return text;
}

std::string TextOfBinary(const PgType& type, std::string_view value) {
  ByteReader bytes(value);
  std::string text = TextOfBinaryScalar(type, bytes);
  bytes.RequireEnd();
  return text;
}

Elements ElementsOfBinary(const PgType& type, std::string_view value) {
  ByteReader bytes(value);
  const auto dimensions = bytes.Take<uint32_t>();
  bytes.Bytes(8);  // Whether any element is NULL, and the elements' type.
  if (dimensions > 1) throw SeveralDimensions();
  Elements elements;
  uint32_t left = dimensions == 0 ? 0 : bytes.Take<uint32_t>();
  bytes.Bytes(size_t{4} * dimensions);  // The first index.
  for (; left > 0; --left) {
    const auto length = bytes.Take<uint32_t>();
    elements.emplace_back();
    if (length != UINT32_MAX) elements.back() = TextOfBinary(type, bytes.Bytes(length));
  }
  bytes.RequireEnd();
  return elements;
}

// Takes an element of an array's literal, up to the next comma.
std::optional<std::string> TakeElement(std::string_view& rest, std::string_view array) {
  rest = Trim(rest);
  if (rest.starts_with('{')) throw SeveralDimensions();
  std::string element;
  bool in_quotes = false;
  size_t kept = kNoPosition;  // Spaces count up to the last quote or backslash, if there is one.
  for (; !rest.empty() && (in_quotes || rest.front() != ','); rest.remove_prefix(1)) {
    const char c = rest.front();
    if (c == '\\' && rest.size() > 1) rest.remove_prefix(1);
    if (c == '"') {
      in_quotes = !in_quotes;
    } else {
      element += rest.front();
    }
    if (c == '"' || c == '\\') kept = element.size();
  }
  if (in_quotes || (kept == kNoPosition && element.empty())) throw BadValue("array", array);
  if (kept != kNoPosition) return element.substr(0, kept).append(Trim(element.substr(kept)));
  element = std::string(Trim(element));
  return AsciiUpper(element) == "NULL" ? std::nullopt : std::optional(element);
}

std::string ListOfElements(const Elements& elements) {
  std::vector<std::string> items;
  for (const auto& element : elements) {
    items.push_back(element
                        ? '"' + ReplaceAll(ReplaceAll(*element, "\\", "\\\\"), "\"", "\\\"") + '"'
                        : "NULL");
  }
  return "[" + Join(items, ",") + "]";
}

// Finds the narrowest type that holds each of some numbers.
class NumericWidth {
 public:
  // Returns the number without an exponent.
  std::string Add(std::string_view text) {
    std::string lower = AsciiLower(Trim(text));
    const bool has_sign = lower.starts_with('-') || lower.starts_with('+');
    const std::string size = lower.substr(has_sign ? 1 : 0);
    if (size == "nan" || size == "inf" || size == "infinity") {
      is_finite_ = false;
      return lower;
    }
    const size_t e = std::min(size.find('e'), size.size());
    const size_t point = std::min(size.find('.'), e);
    std::string digits = size.substr(0, e).erase(point, 1);
    const auto exponent =
        ParseInteger(e == size.size() ? "0" : ReplaceAll(size.substr(e + 1), "+", ""));
    if (!exponent || digits.empty() || digits.find_first_not_of(kDecimalDigits) != kNoPosition)
      throw BadValue("numeric", text);
    if (*exponent > 1000 || *exponent < -1000) throw TooManyDigits();
    const int64_t shift = *exponent - (std::ssize(digits) - static_cast<int64_t>(point));
    const int64_t scale = std::max<int64_t>(-shift, 0);
    digits.append(std::max<int64_t>(shift, 0), '0').erase(0, digits.find_first_not_of('0'));
    scale_ = std::max(scale_, scale);
    whole_ = std::max(whole_, std::ssize(digits) - scale);
    if (whole_ + scale_ > kMostDecimalDigits) throw TooManyDigits();
    digits.insert(0, std::max<int64_t>(scale + 1 - std::ssize(digits), 0), '0');
    if (scale > 0) digits.insert(digits.size() - scale, ".");
    return (lower.starts_with('-') ? "-" : "") + digits;
  }

  std::string Type() const {
    if (!is_finite_) return "DOUBLE";
    return fmt::format("DECIMAL({},{})", std::max<int64_t>(whole_ + scale_, 1), scale_);
  }

 private:
  int64_t whole_ = 0;
  int64_t scale_ = 0;
  bool is_finite_ = true;
};

std::string BooleanForEngine(const std::string& text) {
  static const std::set<std::string> kTrue = {"t", "true", "y", "yes", "on", "1"};
  static const std::set<std::string> kFalse = {"f", "false", "n", "no", "off", "0"};
  const std::string word = AsciiLower(Trim(text));
  if (!kTrue.contains(word) && !kFalse.contains(word)) throw BadValue("boolean", text);
  return kTrue.contains(word) ? "true" : "false";
}

std::string BlobForEngine(std::string_view text) {
  std::string bytes;
  if (text.starts_with("\\x")) {
    const auto decoded = FromHex(AsciiLower(text.substr(2)));
    if (!decoded) throw BadValue("bytea", text);
    bytes = *decoded;
  }
  for (size_t i = 0; !text.starts_with("\\x") && i < text.size(); ++i) {
    if (text[i] != '\\' || text.substr(++i).starts_with('\\')) {
      bytes += text[i];
      continue;
    }
    const std::string octal(text.substr(i, 3));
    if (octal.size() < 3 || octal.find_first_not_of("01234567") != kNoPosition)
      throw BadValue("bytea", text);
    bytes += static_cast<char>(std::stoi(octal, nullptr, 8));
    i += 2;
  }
  std::string escaped;
  for (const char byte : bytes) escaped += fmt::format("\\x{:02X}", static_cast<uint8_t>(byte));
  return escaped;
}

// PostgreSQL ignores a zone's offset for a type that has none, where the engine would apply it.
std::string MomentForEngine(TypeKind kind, std::string_view given) {
  if (IsAmbiguousDate(given))
    throw SqlError(sqlstate::kInvalidDatetimeFormat, std::string(kAmbiguousDate));
  std::string text(Trim(given));
  const size_t era = text.find(" BC");
  if (era != kNoPosition) text.erase(era, 3);
  const size_t date_end = std::min(text.find_first_of(" T"), text.size());
  if (kind != TypeKind::kTimestampTz) {
    const bool has_date = text.find('-') < text.find(':');
    const size_t zone = text.find_first_of("+-Z", has_date ? date_end : 1);
    text = std::string(Trim(std::string_view(text).substr(0, zone)));
  }
  if (era != kNoPosition) text.insert(std::min(date_end, text.size()), " (BC)");
  return text;
}

std::string ForEngine(const PgType& type, const std::string& text, NumericWidth& width) {
  if (FindInvalidUtf8(text) || text.find('\0') != kNoPosition) {
    throw SqlError(sqlstate::kCharacterNotInRepertoire,
                   "a parameter is not UTF-8 text, or holds a zero byte");
  }
  using enum TypeKind;
  switch (type.kind) {
    case kBoolean:
      return BooleanForEngine(text);
    case kSmallint:
    case kInteger:
    case kBigint:
      // The engine would round `1.5`.
      if (!ParseInteger(Trim(text).substr(Trim(text).starts_with('+') ? 1 : 0)))
        throw BadValue(type.sql_name, text);
      break;
    case kNumeric:
      return width.Add(text);
    case kBytea:
      return BlobForEngine(text);
    case kDate:
    case kTime:
    case kTimestamp:
    case kTimestampTz:
      return MomentForEngine(type.kind, text);
    case kInterval:
      return ReplaceAll(text, " +", " ");
    case kReal:
    case kDouble:
    case kText:
    case kUuid:
      break;
  }
  return text;
}

}  // namespace

bool IsAmbiguousDate(std::string_view text) {
  text = Trim(text);
  for (int field = 0; field < 2; ++field) {
    const size_t digits = text.find_first_not_of(kDecimalDigits);
    if (digits == 0 || digits > 2 || text.find_first_of("-/\\ ") != digits) return false;
    text.remove_prefix(digits + 1);
  }
  return text.find_first_of(kDecimalDigits) == 0;
}

Elements ReadArrayLiteral(std::string_view array) {
  std::string_view rest = Trim(array);
  if (!rest.starts_with('{') || !rest.ends_with('}')) throw BadValue("array", array);
  rest = Trim(rest.substr(1, rest.size() - 2));
  Elements elements;
  if (rest.empty()) return elements;
  for (elements.push_back(TakeElement(rest, array)); !rest.empty();) {
    rest.remove_prefix(1);
    elements.push_back(TakeElement(rest, array));
  }
  return elements;
}

Parameter ReadParameter(Oid type, Format format, const std::optional<std::string>& bytes) {
  const bool is_binary = format == Format::kBinary;
  WireType wire = WireTypeOf(type);
  if (wire.scalar == nullptr && is_binary && bytes) {
    throw SqlError(sqlstate::kFeatureNotSupported,
                   fmt::format("the binary format of the type {} is not supported", type),
                   "send the parameter as text");
  }
  if (wire.scalar == nullptr) wire = WireTypeOf(kTextOid);
  const PgType& scalar = *wire.scalar;
  NumericWidth width;
  Parameter parameter;
  if (bytes && wire.is_array) {
    Elements elements = is_binary ? ElementsOfBinary(scalar, *bytes) : ReadArrayLiteral(*bytes);
    for (auto& element : elements) {
      if (element) element = ForEngine(scalar, *element, width);
    }
    parameter.text = ListOfElements(elements);
  } else if (bytes) {
    parameter.text = ForEngine(scalar, is_binary ? TextOfBinary(scalar, *bytes) : *bytes, width);
  }
  parameter.type =
      scalar.kind == TypeKind::kNumeric ? width.Type() : std::string(scalar.engine_name);
  if (wire.is_array) parameter.type += "[]";
  return parameter;
}

std::string ListLiteralOf(std::string_view array) {
  return ListOfElements(ReadArrayLiteral(array));
}

}  // namespace lakana::pgwire
