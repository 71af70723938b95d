// Decides whether a column of the result is a key for a table: whether the result's rows with one
// value in that column depend only on the table's rows that have that value too.
// That is so exactly when a filter on the column could be pushed down to every scan of the table.
// So the rule follows the column down the plan, together with the values that joins equate it to.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "refresh/rules/obstacle.h"

namespace lakana::refresh {

// Finds the keys of a table's rows in another table that they are joined to, as the day of an order
// item is found in its order.
struct KeyLink {
  engine::PlanValue value;  // What is joined on, over the table's own columns.
  std::size_t other = 0;
  engine::PlanValue other_value;  // What it is joined to, and the key, over the other's columns.
  engine::PlanValue other_key;

  bool operator==(const KeyLink& link) const = default;
};

struct KeyPaths {
  // For each table that the column is a key for, its value over that table's columns. There are
  // several if the query scans the table in several ways.
  std::map<std::size_t, std::vector<engine::PlanValue>> values;
  // The links of tables with scans that have no such value.
  std::map<std::size_t, std::vector<KeyLink>> links;
  // Why it is no key for each of the other tables.
  ObstaclesByTable obstacles;

  bool CanFilter(std::size_t table) const {
    return values.contains(table) && !links.contains(table);
  }
};

// `key` is an expression over the columns of `root`.
KeyPaths FollowKey(const engine::PlanStep& root, const engine::PlanValue& key);

}  // namespace lakana::refresh
