#include "sources/databases/postgres_values.h"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/format.h>

#include "base/formats/period.h"
#include "sources/databases/text_values.h"

namespace lakana::sources {
namespace {

// NOLINTNEXTLINE(performance-enum-size): these are compared with any OID.
enum PgOid : unsigned {
  kPgAsText = 0,  // Not a type: the value was cast to text, and must be parsed.
  kPgBool = 16,
  kPgBytea = 17,
  kPgInt8 = 20,
  kPgInt2 = 21,
  kPgInt4 = 23,
  kPgText = 25,
  kPgOid = 26,
  kPgJson = 114,
  kPgFloat4 = 700,
  kPgFloat8 = 701,
  kPgMoney = 790,
  kPgInet = 869,
  kPgInetArray = 1041,
  kPgBpchar = 1042,
  kPgVarchar = 1043,
  kPgDate = 1082,
  kPgTime = 1083,
  kPgTimestamp = 1114,
  kPgTimestampTz = 1184,
  kPgNumeric = 1700,
  kPgUuid = 2950,
  kPgJsonb = 3802,
};

struct PgType {
  unsigned oid;
  unsigned array_oid;
  iceberg::TypeId type;
};

const PgType* FindPgType(unsigned oid) {
  using enum iceberg::TypeId;
  static constexpr auto kTypes = std::to_array<PgType>({
      {kPgBool, 1000, kBoolean},
      {kPgBytea, 1001, kBinary},
      {kPgInt8, 1016, kLong},
      {kPgInt2, 1005, kInt},
      {kPgInt4, 1007, kInt},
      {kPgText, 1009, kString},
      {kPgOid, 1028, kLong},
      {kPgJson, 199, kString},
      {kPgFloat4, 1021, kFloat},
      {kPgFloat8, 1022, kDouble},
      {kPgBpchar, 1014, kString},
      {kPgVarchar, 1015, kString},
      {kPgDate, 1182, kDate},
      {kPgTime, 1183, kTime},
      {kPgTimestamp, 1115, kTimestamp},
      {kPgTimestampTz, 1185, kTimestampTz},
      {kPgNumeric, 1231, kDecimal},
      {kPgUuid, 2951, kUuid},
      {kPgJsonb, 3807, kString},
  });
  const auto* found = std::ranges::find_if(
      kTypes, [&](const PgType& each) { return each.oid == oid || each.array_oid == oid; });
  return found == kTypes.end() ? nullptr : found;
}

unsigned WireTypeOf(const RemoteColumn& column) {
  const PgType* known = FindPgType(column.code);
  if (known == nullptr || column.type.ToString() != column.natural.ToString()) return kPgAsText;
  const iceberg::Type& own = column.type.IsNested() ? column.type.fields[0].type : column.type;
  return own.id == known->type ? known->oid : kPgAsText;
}

[[noreturn]] void RefuseCopyData() {
  throw Error(ErrorKind::kTransient, "PostgreSQL sent a row that can't be decoded");
}

std::string_view TakeCopyBytes(std::string_view& rest, size_t size) {
  if (rest.size() < size) RefuseCopyData();
  const std::string_view taken(rest.data(), size);
  rest.remove_prefix(size);
  return taken;
}

template <typename T>
T TakeBigEndian(std::string_view& rest) {
  std::make_unsigned_t<T> bits;
  std::memcpy(&bits, TakeCopyBytes(rest, sizeof bits).data(), sizeof bits);
  if constexpr (sizeof bits == 2) return static_cast<T>(__builtin_bswap16(bits));
  if constexpr (sizeof bits == 4) return static_cast<T>(__builtin_bswap32(bits));
  if constexpr (sizeof bits == 8) return static_cast<T>(__builtin_bswap64(bits));
}

// The value has digits in base 10,000. Its column's type ensures that it fits.
iceberg::Int128 DecodeNumeric(std::string_view value, int scale, const RemoteColumn& column) {
  constexpr std::array<int, 5> kPowers = {1, 10, 100, 1000, 10'000};
  constexpr uint16_t kNegative = 0x4000;
  const auto digits = TakeBigEndian<int16_t>(value);
  // The number of decimal digits that are still to come.
  int places = (4 * (TakeBigEndian<int16_t>(value) + 1)) + scale;
  const auto sign = TakeBigEndian<uint16_t>(value);
  if (sign != 0 && sign != kNegative) throw UnreadableValue(column, "NaN");
  TakeBigEndian<int16_t>(value);
  if (places > iceberg::kMaxDecimalDigits + 4) RefuseCopyData();
  iceberg::Int128 number = 0;
  for (int i = 0; places > 0; ++i, places -= 4) {
    const int digit = i < digits ? TakeBigEndian<int16_t>(value) : 0;
    number = places >= 4 ? (number * 10'000) + digit
                         : (number * kPowers[places]) + (digit / kPowers[4 - places]);
  }
  return sign == kNegative ? -number : number;
}

// PostgreSQL counts from the year 2000, and its extreme values mean infinity.
template <typename T>
T DecodeSince1970(std::string_view value, T units_per_day, const RemoteColumn& column) {
  const T shift = 10'957 * units_per_day;
  const T time = TakeBigEndian<T>(value);
  if (time == std::numeric_limits<T>::min()) throw UnreadableValue(column, "`-infinity`");
  if (time >= std::numeric_limits<T>::max() - shift) throw UnreadableValue(column, "`infinity`");
  return time + shift;
}

void DecodeScalar(unsigned oid, std::string_view value, const RemoteColumn& column,
                  engine::PipedColumn& out) {
  switch (oid) {
    case kPgAsText:
      return AddFromText(out, column, value);
    case kPgBool:
      return out.Add<bool>(TakeCopyBytes(value, 1)[0] != 0);
    case kPgInt2:
      return out.Add<int32_t>(TakeBigEndian<int16_t>(value));
    case kPgInt4:
    case kPgFloat4:
      return out.Add(TakeBigEndian<int32_t>(value));
    case kPgOid:
      return out.Add<int64_t>(TakeBigEndian<uint32_t>(value));
    case kPgInt8:
    case kPgFloat8:
      return out.Add(TakeBigEndian<int64_t>(value));
    case kPgNumeric:
      return out.AddDecimal(DecodeNumeric(value, out.type().scale, column));
    case kPgDate:
      return out.Add(DecodeSince1970<int32_t>(value, 1, column));
    case kPgTime: {
      const auto micros = TakeBigEndian<int64_t>(value);
      if (micros >= kMicrosPerDay) throw UnreadableText(column, "24:00:00");
      return out.Add(micros);
    }
    case kPgTimestamp:
    case kPgTimestampTz:
      return out.Add(DecodeSince1970<int64_t>(value, kMicrosPerDay, column));
    case kPgUuid:
      return out.AddUuid(TakeCopyBytes(value, 16).data());
    case kPgJsonb:
      TakeCopyBytes(value, 1);  // The version of its format.
      return out.AddBytes(value);
    default:
      return out.AddBytes(value);  // The server has checked that text is UTF-8.
  }
}

void DecodeField(unsigned oid, std::string_view& rest, const RemoteColumn& column,
                 engine::PipedColumn& out) {
  const auto size = TakeBigEndian<int32_t>(rest);
  if (size < 0) return out.AddNull();
  std::string_view value = TakeCopyBytes(rest, size);
  if (out.type().id != iceberg::TypeId::kList) return DecodeScalar(oid, value, column, out);
  const auto dimensions = TakeBigEndian<int32_t>(value);
  TakeCopyBytes(value, 8);  // Its flags, and the type of its elements.
  if (dimensions > 1)
    throw UnreadableValue(column, fmt::format("an array of {} dimensions", dimensions));
  const uint32_t length = dimensions == 1 ? TakeBigEndian<uint32_t>(value) : 0;
  if (dimensions == 1 && TakeBigEndian<int32_t>(value) != 1)
    throw UnreadableValue(column, "an array whose first index isn't 1");
  engine::PipedColumn& elements = out.AddList(length);
  for (uint32_t i = 0; i < length; ++i) DecodeField(oid, value, column, elements);
}

}  // namespace

void SetPostgresType(RemoteColumn& column, unsigned oid, int modifier, bool is_array) {
  using enum iceberg::TypeId;
  const PgType* known = FindPgType(oid);
  iceberg::Type type{known != nullptr ? known->type : kString};
  if (!is_array && type.IsNumeric()) column.order = RemoteColumn::Order::kNumber;
  if (!is_array && (type.id == kDate || type.id == kTimestamp || type.id == kTimestampTz))
    column.order = RemoteColumn::Order::kTime;
  if (type.id == kDecimal) {
    // A negative scale looks like a large one here.
    type.precision = (modifier - 4) >> 16;
    type.scale = (modifier - 4) & 0xffff;
    if (modifier < 0 || type.precision > iceberg::kMaxDecimalDigits || type.scale > type.precision)
      type = {kString};
  }
  if (oid == kPgMoney) type = {kDecimal, 22, 3};  // No currency has more places.
  column.natural = is_array ? iceberg::Type{.id = kList, .fields = {{0, "element", type}}} : type;
  column.code = oid;
}

std::string PostgresValueSql(const RemoteColumn& column, const std::string& quoted_name) {
  if (WireTypeOf(column) != kPgAsText) return quoted_name;
  // A cast would add `/32` to an address.
  if (column.code == kPgInet) return fmt::format("pg_catalog.abbrev({})", quoted_name);
  if (column.code == kPgInetArray && column.type.IsNested())
    return quoted_name + "::pg_catalog.text::pg_catalog.text[]";
  // Money's own text has a currency sign.
  return fmt::format("{}{}::pg_catalog.text{}", quoted_name,
                     column.code == kPgMoney ? "::numeric" : "",
                     column.type.IsNested() ? "[]" : "");
}

CopyDecoder::CopyDecoder(const std::vector<RemoteColumn>& columns, engine::RowPipe& pipe)
    : columns_(columns), pipe_(pipe) {
  for (const RemoteColumn& column : columns) oids_.push_back(WireTypeOf(column));
}

void CopyDecoder::Decode(std::string_view message) {
  if (!std::exchange(has_header_, true)) {
    TakeCopyBytes(message, 15);  // A signature and flags, before the size of an extension.
    TakeCopyBytes(message, TakeBigEndian<uint32_t>(message));
  }
  while (!message.empty()) {
    const auto fields = TakeBigEndian<int16_t>(message);
    if (fields == -1) return;
    if (fields != std::ssize(oids_)) RefuseCopyData();
    for (size_t i = 0; i < oids_.size(); ++i) DecodeField(oids_[i], message, columns_[i], pipe_[i]);
    pipe_.EndRow();
  }
}

}  // namespace lakana::sources
