// PostgreSQL's types, and which of them stands for each of the engine's.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "pgwire/protocol/replies.h"

namespace lakana::pgwire {

// Types of one kind are written in the same way.
enum class TypeKind : std::uint8_t {
  kBoolean,
  kSmallint,
  kInteger,
  kBigint,
  kReal,
  kDouble,
  kNumeric,
  kText,
  kBytea,
  kUuid,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kInterval,
};

struct PgType {
  Oid oid;
  Oid array_oid;
  std::string_view name;      // As in `pg_type`.
  std::string_view sql_name;  // As `format_type` gives it.
  std::int16_t size;          // -1 if it varies.
  char category;
  TypeKind kind;
  std::string_view engine_name;
};

inline constexpr Oid kCharOid = 18;
inline constexpr Oid kOidOid = 26;
inline constexpr Oid kOidArrayOid = 1028;
inline constexpr Oid kTextOid = 25;
inline constexpr Oid kJsonOid = 114;
inline constexpr Oid kUnknownOid = 705;
inline constexpr Oid kJsonbOid = 3802;

std::span<const PgType> AllPgTypes();

// A scalar type, or an array of one with a single dimension.
struct WireType {
  const PgType* scalar = nullptr;
  bool is_array = false;
  int precision = 0;  // Set, with `scale`, only for a DECIMAL.
  int scale = 0;

  Oid oid() const { return is_array ? scalar->array_oid : scalar->oid; }
  std::int16_t size() const { return is_array ? std::int16_t{-1} : scalar->size; }
  std::int32_t modifier() const { return precision == 0 ? -1 : ((precision << 16) | scale) + 4; }
};

// `scalar` is null for a type that we don't know.
WireType WireTypeOf(Oid oid);
// `engine_type` is spelled as SqlType::ToString does. A list is an array, and whatever else is
// nested is JSON. A type whose values PostgreSQL's would round, such as TIMESTAMP_NS, is text.
WireType WireTypeOf(std::string_view engine_type);

}  // namespace lakana::pgwire
