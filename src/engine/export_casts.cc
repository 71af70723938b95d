#include "engine/export_casts.h"

#include <algorithm>
#include <functional>
#include <optional>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/quote.h"
#include "engine/table_types.h"

namespace lakana::engine {
namespace {

// Gives SQL for a value that isn't nested, or nothing to leave it alone.
using LeafRule = std::function<std::optional<std::string>(const std::string&, const SqlType&)>;

std::optional<std::string> MapLeaves(const std::string& value, const SqlType& type,
                                     const LeafRule& rule, int depth) {
  if (type.children.empty()) return rule(value, type);
  const std::string item = fmt::format("__item{}", depth);
  if (type.name == "LIST" || type.name == "ARRAY") {
    const auto mapped = MapLeaves(item, type.children[0].type, rule, depth + 1);
    if (!mapped) return std::nullopt;
    return fmt::format("list_transform({}, lambda {}: {})", value, item, *mapped);
  }
  const bool is_map = type.name == "MAP";
  const bool named = !type.children[0].name.empty();
  bool changed = false;
  std::vector<std::string> members;
  for (const Column& child : type.children) {
    const std::string member =
        fmt::format("struct_extract({}, {})", is_map ? item : value,
                    named ? QuoteText(child.name) : std::to_string(members.size() + 1));
    const auto mapped = MapLeaves(member, child.type, rule, depth + 1);
    changed = changed || mapped;
    members.push_back((named ? QuoteName(child.name) + " := " : "") + mapped.value_or(member));
  }
  if (!changed) return std::nullopt;
  const std::string packed =
      fmt::format("{}({})", named ? "struct_pack" : "row", Join(members, ", "));
  if (!is_map) return fmt::format("CASE WHEN {} IS NOT NULL THEN {} END", value, packed);
  return fmt::format("map_from_entries(list_transform(map_entries({}), lambda {}: {}))", value,
                     item, packed);
}

}  // namespace

std::string ForParquet(const std::string& value, const SqlType& type, const std::string& column) {
  const LeafRule rule = [&](const std::string& leaf,
                            const SqlType& from) -> std::optional<std::string> {
    if (from.name == "HUGEINT") return ExactCast(leaf, from, {iceberg::TypeId::kLong}, column);
    if (from.name == "UHUGEINT") {
      return CastUnless(
          fmt::format("{0} IS NOT NULL AND TRY_CAST({0} AS DECIMAL(38,0)) IS NULL", leaf), leaf,
          "DECIMAL(38,0)", column,
          ", which has more than 38 digits\nhint: cast it: CAST(... AS VARCHAR)");
    }
    if (from.name == "INTERVAL") {
      return CastUnless(fmt::format("microsecond({}) % 1000 <> 0", leaf), leaf, "INTERVAL", column,
                        ", but Parquet's intervals keep whole milliseconds\nhint: take its seconds "
                        "with epoch(...)");
    }
    return std::nullopt;
  };
  return MapLeaves(value, type, rule, 0).value_or(value);
}

std::string ForJson(const std::string& value, const SqlType& type) {
  const LeafRule rule = [](const std::string& leaf,
                           const SqlType& from) -> std::optional<std::string> {
    std::string text = fmt::format("CAST({} AS VARCHAR)", leaf);
    if (from.name == "VARCHAR") return text;  // JSON stays text, or its numbers would be rounded.
    if (from.name == "DOUBLE" || from.name == "FLOAT") {
      return fmt::format("CASE WHEN NOT isfinite({0}) THEN to_json({1}) ELSE CAST({1} AS JSON) END",
                         leaf, text);
    }
    return std::nullopt;
  };
  return MapLeaves(value, type, rule, 0).value_or(value);
}

}  // namespace lakana::engine
