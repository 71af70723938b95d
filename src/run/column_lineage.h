// One column, followed across tables and views.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/lineage.h"
#include "query/context.h"

namespace lakana::run {

// What one column is to another that comes from it, the closest tie first.
enum class ColumnRole : std::uint8_t {
  kCopy,    // It is passed on unchanged.
  kValue,   // It makes the value.
  kTable,   // Unknown: one of the two stands for a whole table.
  kFilter,  // It only filters, joins or groups.
};

std::string_view RoleName(ColumnRole role);

struct ColumnLineage {
  struct Node {
    catalog::LineageNode table;
    std::vector<std::string> path;  // A column, then struct fields. Empty for the whole table.
    ColumnRole role;                // Between it and the root, by the closest of all ways.
  };
  struct Edge {
    std::size_t from;  // The input's index in `nodes`.
    std::size_t to;
    ColumnRole role;
  };

  std::vector<Node> nodes;  // The root first.
  std::vector<Edge> edges;
  std::int64_t hidden_nodes =
      0;  // Tables at which the walk ends, since the caller can't read them.
  bool truncated = false;
};

// `column` may be `column.field`. Throws kNotFound for it or its table, or a denial.
ColumnLineage FollowColumn(const query::Context& context, const std::string& table,
                           const std::string& column, bool downstream,
                           std::optional<std::int64_t> depth);

}  // namespace lakana::run
