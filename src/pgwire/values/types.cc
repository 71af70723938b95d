#include "pgwire/values/types.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace lakana::pgwire {

std::span<const PgType> AllPgTypes() {
  using enum TypeKind;
  // For each of the engine's types, the first row that names it is the one that results use.
  static constexpr auto kTypes = std::to_array<PgType>({
      {16, 1000, "bool", "boolean", 1, 'B', kBoolean, "BOOLEAN"},
      {17, 1001, "bytea", "bytea", -1, 'U', kBytea, "BLOB"},
      {20, 1016, "int8", "bigint", 8, 'N', kBigint, "BIGINT"},
      {21, 1005, "int2", "smallint", 2, 'N', kSmallint, "SMALLINT"},
      {23, 1007, "int4", "integer", 4, 'N', kInteger, "INTEGER"},
      {kTextOid, 1009, "text", "text", -1, 'S', kText, "VARCHAR"},
      {700, 1021, "float4", "real", 4, 'N', kReal, "FLOAT"},
      {701, 1022, "float8", "double precision", 8, 'N', kDouble, "DOUBLE"},
      {1082, 1182, "date", "date", 4, 'D', kDate, "DATE"},
      {1083, 1183, "time", "time without time zone", 8, 'D', kTime, "TIME"},
      {1114, 1115, "timestamp", "timestamp without time zone", 8, 'D', kTimestamp, "TIMESTAMP"},
      {1184, 1185, "timestamptz", "timestamp with time zone", 8, 'D', kTimestampTz, "TIMESTAMPTZ"},
      {1186, 1187, "interval", "interval", 16, 'T', kInterval, "INTERVAL"},
      {1700, 1231, "numeric", "numeric", -1, 'N', kNumeric, "HUGEINT"},
      {2950, 2951, "uuid", "uuid", 16, 'U', kUuid, "UUID"},
      {kJsonOid, 199, "json", "json", -1, 'U', kText, "JSON"},
      {kJsonbOid, 3807, "jsonb", "jsonb", -1, 'U', kText, "JSON"},
      {kCharOid, 1002, "char", "\"char\"", 1, 'Z', kText, "VARCHAR"},
      {19, 1003, "name", "name", 64, 'S', kText, "VARCHAR"},
      {kOidOid, kOidArrayOid, "oid", "oid", 4, 'N', kBigint, "BIGINT"},
      {1042, 1014, "bpchar", "character", -1, 'S', kText, "VARCHAR"},
      {1043, 1015, "varchar", "character varying", -1, 'S', kText, "VARCHAR"},
  });
  return kTypes;
}

WireType WireTypeOf(Oid oid) {
  for (const PgType& type : AllPgTypes()) {
    if (type.oid == oid || type.array_oid == oid) return {&type, type.array_oid == oid};
  }
  return {};
}

WireType WireTypeOf(std::string_view engine_type) {
  static const std::map<std::string_view, std::string_view> kSentAs = {
      {"TINYINT", "SMALLINT"},
      {"UTINYINT", "SMALLINT"},
      {"USMALLINT", "INTEGER"},
      {"UINTEGER", "BIGINT"},
      {"UBIGINT", "HUGEINT"},
      {"DECIMAL", "HUGEINT"},
      {"TIMESTAMP_S", "TIMESTAMP"},
      {"TIMESTAMP_MS", "TIMESTAMP"},
      {"STRUCT", "JSON"},
      {"MAP", "JSON"},
      {"UNION", "JSON"},
      {"VARIANT", "JSON"}};
  WireType type{.is_array = engine_type.ends_with("[]")};
  if (type.is_array) engine_type.remove_suffix(2);
  std::string_view name =
      engine_type.ends_with("[]") ? "JSON" : engine_type.substr(0, engine_type.find('('));
  if (name == "DECIMAL") {
    const auto digits = Split(Split(engine_type.substr(name.size() + 1), ')').front(), ',');
    type.precision = static_cast<int>(ParseInteger(digits.front()).value_or(0));
    type.scale = static_cast<int>(ParseInteger(digits.back()).value_or(0));
  }
  if (const auto other = kSentAs.find(name); other != kSentAs.end()) name = other->second;
  const auto found = std::ranges::find(AllPgTypes(), name, &PgType::engine_name);
  type.scalar = found == AllPgTypes().end() ? WireTypeOf(kTextOid).scalar : &*found;
  return type;
}

}  // namespace lakana::pgwire
