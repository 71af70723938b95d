#include "refresh/rules/result_order.h"

#include <algorithm>

#include "base/text.h"

namespace lakana::refresh {

using engine::PlanStep;
using engine::PlanValue;

void ResultAt::SkipProjections() {
  for (; step->kind == PlanStep::Kind::kProject; step = &step->Input()) {
    for (PlanValue& column : columns) column = column.Through(step->values);
  }
}

std::optional<size_t> ResultAt::Find(const PlanValue& value) const {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!value.type.empty() && value.SameAs(columns[i])) return i;
  }
  return std::nullopt;
}

std::optional<std::string> ResultAt::OrderSql(const std::vector<engine::SortKey>& keys) const {
  std::vector<std::string> items;
  for (const engine::SortKey& key : keys) {
    const auto position = Find(key.value);
    if (!position) return std::nullopt;
    items.push_back(engine::PositionalName(*position) + " " + key.direction);
  }
  return Join(items, ", ");
}

std::string PositionalSql(const PlanValue& value) {
  std::vector<std::string> names;
  for (const size_t position : value.ColumnsRead()) {
    names.resize(position);
    names.push_back(engine::PositionalName(position));
  }
  // The table may store a column in a wider type than the expression was bound for.
  const auto as_bound = [](const PlanValue& column) {
    return PlanValue::Cast(column, column.type);
  };
  return (value.IsColumn() ? value : value.WithColumns(as_bound)).ToSql(names);
}

// `first` turns a -0.0 inside a list or a struct into 0.0.
std::string AnyValueSql(const std::string& column, bool may_be_nested) {
  return may_be_nested ? "list(" + column + ")[1]" : "first(" + column + ")";
}

const PlanStep* FindReaderOfOrder(const PlanStep& root) {
  if (std::ranges::any_of(root.functions, &engine::PlanFunction::follows_row_order)) return &root;
  if (root.kind == PlanStep::Kind::kDistinct && root.order.empty() &&
      root.values.size() < root.width)
    return &root;
  if (root.keyword == "LIMIT" || root.keyword == "OFFSET") {
    ResultAt below{&root.Input()};
    below.SkipProjections();
    if (below.step->kind != PlanStep::Kind::kSort) return &root;
  }
  for (const auto& input : root.inputs) {
    if (const PlanStep* reader = FindReaderOfOrder(*input)) return reader;
  }
  return nullptr;
}

OrObstacle<ResultOrder> FindResultOrder(const PlanStep& root, bool is_ordered) {
  ResultOrder order{ResultAt{&root}};
  for (size_t i = 0; i < root.width; ++i) order.body.columns.push_back(root.Column(i));
  ResultAt at = order.body;
  at.SkipProjections();
  if (at.step->kind == PlanStep::Kind::kLimit) {
    const PlanStep* limit = std::exchange(at.step, &at.step->Input());
    order.limit = limit->limit;
    at.SkipProjections();
    if (at.step->kind != PlanStep::Kind::kSort) return Obstacle{limit, "has no ORDER BY"};
  } else if (!is_ordered) {
    return order;
  }
  if (at.step->kind != PlanStep::Kind::kSort)
    return at.step->name.empty() ? Obstacle{nullptr, "its ORDER BY can't be followed"}
                                 : Obstacle{at.step, "depends on the order of all rows"};
  const std::optional<std::string> sql = at.OrderSql(at.step->order);
  if (!sql)
    return Obstacle{at.step, "sorts by a value that isn't a result column of a simple type"};
  order.sql = *sql;
  order.body = {&at.step->Input(), at.columns};
  return order;
}

}  // namespace lakana::refresh
