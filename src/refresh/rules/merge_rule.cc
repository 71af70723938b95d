#include "refresh/rules/merge_rule.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::refresh {
namespace {

using engine::PlanStep;
using engine::PlanValue;
using engine::PositionalName;

// Returns the aggregate that combines two results of `function`, or "" if there is none.
std::string CombinerOf(const engine::PlanFunction& function) {
  static const std::map<std::string, std::string> kCombiners = {
      {"sum", "sum"},           {"count", "sum"},     {"count_star", "sum"}, {"count_if", "sum"},
      {"countif", "sum"},       {"min", "min"},       {"max", "max"},        {"bool_or", "bool_or"},
      {"bool_and", "bool_and"}, {"bit_or", "bit_or"}, {"bit_and", "bit_and"}};
  const auto found = kCombiners.find(function.name);
  if (found == kCombiners.end() || function.type.empty() || function.arguments > 1) return "";
  return function.is_distinct && found->second == "sum" ? "" : found->second;
}

// Returns the digits after the point of an exact number's type, or -1 for any other type.
int64_t ScaleOf(const PlanValue& value) {
  if (value.IsInteger()) return 0;
  if (!value.type.starts_with("DECIMAL")) return -1;
  const size_t comma = value.type.find(',');
  return ParseInteger(value.type.substr(comma + 1, value.type.size() - comma - 2)).value();
}

// Takes off what gives the same result before and after adding up: casts that round nothing, and
// `coalesce(sum, 0)`.
const PlanValue& BareSum(const PlanValue& value) {
  const bool is_exact_cast = value.IsCast() && ScaleOf(value.operands[0]) >= 0 &&
                             ScaleOf(value) >= ScaleOf(value.operands[0]);
  if (!value.IsCoalesce()) return is_exact_cast ? BareSum(value.operands[0]) : value;
  const PlanValue* otherwise = &value.operands[1];
  while (otherwise->IsCast()) otherwise = &otherwise->operands.front();
  return otherwise->Integer() == 0 ? BareSum(value.operands[0]) : value;
}

// Returns the SQL that combines one column of the two results, or "" if that can't be done.
std::string CombineColumn(const PlanStep& aggregate, const PlanValue& value, size_t position) {
  const std::string name = PositionalName(position);
  const size_t groups = aggregate.values.size();
  if (value.ReadsOnly([&](size_t column) { return column < groups; }))
    return AnyValueSql(name, value.type.empty());
  const PlanValue& bare = BareSum(value);
  if (!bare.IsColumn()) return "";
  const std::string combiner = CombinerOf(aggregate.functions.at(bare.column - groups));
  if (combiner != "sum")
    return combiner.empty() || !value.IsColumn() ? "" : fmt::format("{}({})", combiner, name);
  // DuckDB lets a sum of decimals outgrow 38 digits without an error.
  std::string sum = fmt::format("CAST(sum({}) AS {})", name, value.type);
  if (!value.type.starts_with("DECIMAL(38")) return sum;
  return fmt::format(
      "CASE WHEN abs(sum({})) >= 1e{} THEN error('the sum is too large') ELSE {} END", name,
      37 - ScaleOf(value), sum);
}

std::string NamesAt(const std::vector<size_t>& positions) {
  std::vector<std::string> names;
  names.reserve(positions.size());
  for (const size_t position : positions) names.push_back(PositionalName(position));
  return Join(names, ", ");
}

bool FindKey(const ResultAt& result, const std::vector<PlanValue>& values, MergeRule& rule) {
  for (const PlanValue& value : values) {
    const auto position = result.Find(value);
    if (!position) return false;
    rule.key.push_back(*position);
  }
  return true;
}

OrObstacle<MergeRule> MergeAggregate(const ResultAt& result) {
  const PlanStep& step = *result.step;
  if (!step.grouping_sets.empty()) return Obstacle{nullptr, "the result has subtotals"};
  MergeRule rule{&step.Input()};
  std::vector<PlanValue> groups;
  for (size_t i = 0; i < step.values.size(); ++i) groups.push_back(step.Column(i));
  if (!FindKey(result, groups, rule))
    return Obstacle{&step, "groups by a value that isn't a result column of a simple type"};
  std::vector<std::string> items;
  for (size_t i = 0; i < result.columns.size(); ++i) {
    items.push_back(std::ranges::count(rule.key, i) > 0
                        ? PositionalName(i)
                        : CombineColumn(step, result.columns[i], i));
    if (items.back().empty())
      return Obstacle{&step, "gives a column that isn't a plain sum, count, minimum or maximum"};
    items.back() += " AS " + PositionalName(i);
  }
  rule.select = fmt::format("SELECT {} FROM __rows{}{}", Join(items, ", "),
                            groups.empty() ? "" : " GROUP BY ", NamesAt(rule.key));
  return rule;
}

// Keeps the first `count` rows of each group. `rank` is the position of the step's own column that
// numbers them, if it has one.
OrObstacle<MergeRule> MergeFirstRows(const ResultAt& result, const std::vector<PlanValue>& groups,
                                     const std::vector<engine::SortKey>& keys, int64_t count,
                                     std::optional<size_t> rank) {
  const PlanStep& step = *result.step;
  MergeRule rule{&step.Input()};
  const std::optional<std::string> order = result.OrderSql(keys);
  if (!FindKey(result, groups, rule) || !order)
    return Obstacle{&step, "chooses rows by a value that isn't a result column of a simple type"};
  const std::string number =
      fmt::format("row_number() OVER ({}{}{}{})", groups.empty() ? "" : "PARTITION BY ",
                  NamesAt(rule.key), keys.empty() ? "" : " ORDER BY ", *order);
  std::vector<std::string> items;
  for (const PlanValue& column : result.columns) {
    const std::string name = PositionalName(items.size());
    const bool is_ranked = !column.ReadsOnly([&](size_t read) { return read != rank; });
    if (is_ranked && !column.IsColumn())
      return Obstacle{&step, "gives a number that the result computes with"};
    items.push_back(is_ranked ? fmt::format("{} AS {}", number, name) : name);
  }
  rule.select =
      fmt::format("SELECT {} FROM __rows QUALIFY {} <= {}", Join(items, ", "), number, count);
  return rule;
}

// Matches a filter such as `row_number() OVER (...) = 1`. `result` is at that filter.
OrObstacle<MergeRule> MergeRankedRows(ResultAt result) {
  Obstacle other{nullptr, "the result is filtered after its rows are grouped or ranked"};
  if (result.step->values.size() != 1) return other;
  result.columns.push_back(result.step->values.front());
  result.step = &result.step->Input();
  result.SkipProjections();
  const PlanValue test = result.columns.back();
  result.columns.pop_back();
  const PlanStep& step = *result.step;
  if (step.kind != PlanStep::Kind::kWindow || step.functions.size() != 1 ||
      step.functions[0].name != "row_number" || test.operands.size() != 2 ||
      test.operands[0] != step.Column(step.width - 1) || !test.operands[1].Integer()) {
    return other;
  }
  int64_t count = *test.operands[1].Integer();
  if (test.IsOperator("<")) {
    --count;
  } else if (!test.IsOperator("<=") && !(test.IsOperator("=") && count == 1)) {
    return other;
  }
  const engine::PlanFunction& window = step.functions[0];
  return MergeFirstRows(result, window.partitions, window.order, count, step.width - 1);
}

}  // namespace

OrObstacle<MergeRule> FindMergeRule(ResultAt result) {
  result.SkipProjections();
  // DISTINCT ON leaves its ORDER BY above it, even where the table keeps no order.
  while (result.step->kind == PlanStep::Kind::kSort) {
    result.step = &result.step->Input();
    result.SkipProjections();
  }
  const PlanStep& step = *result.step;
  if (step.kind == PlanStep::Kind::kAggregate) return MergeAggregate(result);
  if (step.kind == PlanStep::Kind::kFilter) return MergeRankedRows(result);
  if (step.kind == PlanStep::Kind::kDistinct)
    return MergeFirstRows(result, step.values, step.order, 1, std::nullopt);
  return Obstacle{nullptr, "the query doesn't end in an aggregate"};
}

}  // namespace lakana::refresh
