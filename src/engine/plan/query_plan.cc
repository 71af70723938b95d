#include "engine/plan/query_plan.h"

#include <algorithm>
#include <map>
#include <stdexcept>

#include <fmt/format.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/plan/plan_json.h"

namespace lakana::engine {
namespace {

using StepPointer = std::shared_ptr<const PlanStep>;

// Each use of a CTE counts its steps again, since whoever walks the plan visits them again.
constexpr size_t kMostPlanSteps = 10'000;

std::vector<PlanValue> ReadValues(const Json& expressions) {
  std::vector<PlanValue> values;
  for (const Json& expression : expressions) values.push_back(ReadPlanValue(expression));
  return values;
}

std::vector<SortKey> ReadOrder(const Json& orders) {
  static const std::map<std::string, std::string> kDirections = {{"ASCENDING", "ASC "},
                                                                 {"DESCENDING", "DESC "}};
  std::vector<SortKey> keys;
  for (const Json& order : orders) {
    keys.push_back({ReadPlanValue(order.at("expression")),
                    kDirections.at(order.at("type")) + order.at("null_order").get<std::string>()});
  }
  return keys;
}

// `any_value` is left out, since it says that any row will do.
bool FollowsRowOrder(const Json& call) {
  static const std::set<Json> kOrderedAggregates = {
      "arbitrary", "array_agg", "first", "group_concat", "last", "list", "listagg", "string_agg"};
  if (call.contains("order_bys") || !List(call, "orders").empty() ||
      !List(call, "arg_orders").empty())
    return false;
  if (call.at("type") != "BOUND_AGGREGATE" && call.at("type") != "WINDOW_AGGREGATE") return true;
  return kOrderedAggregates.contains(FunctionOf(call)) ||
         call.value("start", "").ends_with("ROWS") || call.value("end", "").ends_with("ROWS");
}

std::vector<PlanFunction> ReadFunctions(const Json& calls) {
  std::vector<PlanFunction> functions;
  for (const Json& call : calls) {
    PlanFunction& function = functions.emplace_back();
    if (call.at("type") == "WINDOW_ROW_NUMBER" && List(call, "arg_orders").empty())
      function.name = "row_number";
    if (call.at("type") == "BOUND_AGGREGATE" && call.value("state_export", "NONE") == "NONE")
      function.name = FunctionOf(call);
    function.type = PlainTypeOf(call.at("return_type"));
    function.arguments = List(call, "children").size();
    function.is_distinct = call.value("aggregate_type", "") == "DISTINCT";
    function.partitions = ReadValues(List(call, "partitions"));
    function.order = ReadOrder(List(call, "orders"));
    function.follows_row_order = FollowsRowOrder(call);
  }
  return functions;
}

// Returns the first offset into the SQL that the expressions in `tree` have.
std::optional<size_t> FirstLocation(const Json& tree) {
  if (tree.is_primitive()) return std::nullopt;
  if (tree.is_object() && tree.value("query_location", UINT64_MAX) != UINT64_MAX)
    return tree.at("query_location").get<size_t>();
  for (const Json& part : tree) {
    if (const auto location = FirstLocation(part)) return location;
  }
  return std::nullopt;
}

// `positions` is one of the plan's projection maps, where an empty one keeps every column.
std::vector<size_t> KeptPositions(const Json& positions, size_t width, size_t first = 0) {
  std::vector<size_t> kept;
  for (const size_t position : positions) kept.push_back(first + position);
  for (size_t i = 0; positions.empty() && i < width; ++i) kept.push_back(first + i);
  return kept;
}

class StepReader {
 public:
  StepPointer Read(const Json& node, std::optional<size_t> near) {
    if (++steps_ > kMostPlanSteps) throw std::out_of_range("too many steps");
    const std::string type = node.at("type").get<std::string>().substr(sizeof "LOGICAL_" - 1);
    for (const char* key : {"orders", "conditions", "expressions", "groups"}) {
      if (const auto location = FirstLocation(List(node, key))) near = location;
    }
    if (type == "MATERIALIZED_CTE") return ReadCte(node, near);
    if (type == "CTE_REF") {
      const auto& [definition, steps] = ctes_.at(node.at("cte_index"));
      steps_ += steps;
      return definition;
    }
    PlanStep step{.near = near};
    if (const auto number = type == "PROJECTION" ? InputNumber(node) : std::nullopt) {
      step.kind = PlanStep::Kind::kScan;
      step.table = static_cast<size_t>(*number);
      step.near = FirstLocation(node.at("children").at(0).at("expressions"));
      step.values = ReadValues(node.at("expressions"));
      step.width = step.values.size();
      return std::make_shared<PlanStep>(std::move(step));
    }
    if (type == "RECURSIVE_CTE")
      ctes_[node.at("table_index")] = {WithoutTables(node.at("column_count")), 1};
    for (const Json& child : List(node, "children")) step.inputs.push_back(Read(child, near));
    if (!step.inputs.empty()) step.width = step.Input().width;
    for (const StepPointer& input : step.inputs)
      step.near = near ? near : std::max(step.near, input->near);
    if (type.ends_with("_JOIN") || type == "CROSS_PRODUCT")
      return ReadJoin(node, type, std::move(step));
    Describe(node, type, step);
    const Json& map = List(node, type == "ORDER_BY" ? "projections" : "projection_map");
    const std::vector<size_t> kept = KeptPositions(map, step.width);
    return Keep(std::move(step), kept);
  }

 private:
  static StepPointer WithoutTables(size_t width) {
    return std::make_shared<PlanStep>(PlanStep{.width = width});
  }

  // Puts a projection above the step, unless that would keep its columns as they are.
  static StepPointer Keep(PlanStep step, const std::vector<size_t>& positions) {
    StepPointer whole = std::make_shared<PlanStep>(std::move(step));
    if (positions == KeptPositions(Json::array(), whole->width)) return whole;
    PlanStep project{PlanStep::Kind::kProject, {whole}, positions.size()};
    for (const size_t position : positions) project.values.push_back(whole->Column(position));
    return std::make_shared<PlanStep>(std::move(project));
  }

  StepPointer ReadCte(const Json& node, std::optional<size_t> near) {
    const size_t before = steps_;
    StepPointer definition = Read(node.at("children").at(0), near);
    // DuckDB runs a correlated subquery once for each distinct outer value. A row's result doesn't
    // depend on which other values there are, so that list doesn't count as reading the tables.
    const std::string name = node.at("ctename");
    if (name.starts_with("__duckdb_delim_dedup_") && definition->kind == PlanStep::Kind::kAggregate)
      definition = WithoutTables(definition->width);
    ctes_[node.at("table_index")] = {std::move(definition), steps_ - before};
    return Read(node.at("children").at(1), near);
  }

  static void Name(PlanStep& step, PlanStep::Kind kind, std::string name, std::string keyword) {
    step.kind = kind;
    step.name = std::move(name);
    step.keyword = std::move(keyword);
  }

  static void Describe(const Json& node, const std::string& type, PlanStep& step) {
    using enum PlanStep::Kind;
    const Json& expressions = List(node, "expressions");
    if (type == "PROJECTION" || type == "FILTER") {
      step.kind = type == "FILTER" ? kFilter : kProject;
      step.values = ReadValues(expressions);
      if (step.kind == kProject) step.width = step.values.size();
    } else if (type == "UNNEST") {
      Name(step, kUnnest, "unnest", "UNNEST");
      step.width += expressions.size();
    } else if (type == "AGGREGATE_AND_GROUP_BY") {
      DescribeAggregate(node, step);
    } else if (type == "WINDOW") {
      Name(step, kWindow, "window", "OVER");
      step.functions = ReadFunctions(expressions);
      step.width += step.functions.size();
    } else if (type == "DISTINCT") {
      // A set operation without ALL has this step above it.
      const PlanStep& below = step.Input();
      const bool ends_set_operation = below.kind == kUnionAll || below.kind == kSetOperation;
      const std::string word = ends_set_operation ? below.keyword : "DISTINCT";
      Name(step, kDistinct, word, word);
      step.values = ReadValues(node.at("distinct_targets"));
      step.order = ReadOrder(List(node.value("order_by", Json::object()), "orders"));
    } else if (type == "ORDER_BY") {
      Name(step, kSort, "ORDER BY", "ORDER");
      step.order = ReadOrder(node.at("orders"));
    } else if (type == "LIMIT") {
      const bool is_plain = node.at("limit_val").at("type") == "CONSTANT_VALUE" &&
                            node.at("offset_val").at("type") == "UNSET";
      const char* word = node.at("offset_val").at("type") == "UNSET" ? "LIMIT" : "OFFSET";
      Name(step, is_plain ? kLimit : kOther, word, word);
      if (is_plain) step.limit = node.at("limit_val").at("constant_integer");
    } else if (type == "UNION" && node.at("setop_all") == true) {
      Name(step, kUnionAll, "UNION ALL", "UNION");
    } else if (type == "INTERSECT" || type == "EXCEPT") {
      Name(step, kSetOperation, type, type);
    } else {
      DescribeOther(node, type, step);
    }
  }

  static void DescribeAggregate(const Json& node, PlanStep& step) {
    step.values = ReadValues(List(node, "groups"));
    step.functions = ReadFunctions(List(node, "expressions"));
    step.functions.resize(step.functions.size() + List(node, "grouping_functions").size());
    step.width = step.values.size() + step.functions.size();
    const Json& sets = List(node, "grouping_sets");
    if (sets.size() > 1 || (sets.size() == 1 && sets[0].size() != step.values.size())) {
      sets.get_to(step.grouping_sets);
      Name(step, PlanStep::Kind::kAggregate, "GROUP BY with subtotals", "GROUP");
    } else if (step.values.empty()) {
      Name(step, PlanStep::Kind::kAggregate, "aggregate", "SELECT");
    } else {
      Name(step, PlanStep::Kind::kAggregate, "GROUP BY", "GROUP");
    }
  }

  // The steps above need to know how many columns even these steps have.
  static void DescribeOther(const Json& node, const std::string& type, PlanStep& step) {
    if (type == "DUMMY_SCAN") {
      step.width = 1;
    } else if (type == "EMPTY_RESULT") {
      step.width = node.at("return_types").size();
    } else if (type == "GET") {
      step.name = "table function";
      step.width = node.at("column_indexes").size() + List(node, "projected_input").size();
    } else if (type == "EXPRESSION_GET") {
      Name(step, PlanStep::Kind::kOther, "VALUES", "VALUES");
      step.width = node.at("expr_types").size();
    } else if (type == "RECURSIVE_CTE") {
      Name(step, PlanStep::Kind::kOther, "recursive CTE", "RECURSIVE");
    } else if (type == "PIVOT") {
      Name(step, PlanStep::Kind::kOther, "PIVOT", "PIVOT");
      const Json& pivot = node.at("bound_pivot");
      step.width = pivot.value("group_count", size_t{0}) + pivot.at("pivot_values").size();
    } else {
      throw std::out_of_range("a step of the type " + type);
    }
  }

  static StepPointer ReadJoin(const Json& node, const std::string& type, PlanStep step) {
    using enum PlanStep::Join;
    struct Form {
      PlanStep::Join join;
      const char* name;
      const char* keyword;
    };
    static const std::map<std::string, Form> kForms = {
        {"INNER", {kInner, "join", "JOIN"}},         {"LEFT", {kLeft, "outer join", "JOIN"}},
        {"SINGLE", {kLeft, "subquery", "SELECT"}},   {"FULL", {kFull, "FULL JOIN", "FULL"}},
        {"SEMI", {kExistence, "SEMI JOIN", "SEMI"}}, {"ANTI", {kExistence, "ANTI JOIN", "ANTI"}},
        {"MARK", {kMark, "subquery", "SELECT"}}};
    Form form = kForms.at(node.value("join_type", "INNER"));
    if (type == "CROSS_PRODUCT") form = {kInner, "join or subquery", ""};
    if (type == "ASOF_JOIN" && (form.join == kInner || form.join == kLeft)) {
      form = {kLeft, "ASOF JOIN", "ASOF"};
    } else if (type != "COMPARISON_JOIN" && type != "ANY_JOIN" && type != "CROSS_PRODUCT") {
      throw std::out_of_range("a join of the type " + type);
    }
    Name(step, PlanStep::Kind::kJoin, form.name, form.keyword);
    step.join = form.join;
    for (const Json& condition : List(node, "conditions")) {
      const std::string comparison = condition.value("comparison", "");
      const bool matches_nulls = comparison == "COMPARE_NOT_DISTINCT_FROM";
      if (!condition.contains("right") || (comparison != "COMPARE_EQUAL" && !matches_nulls))
        continue;
      step.equalities.push_back({ReadPlanValue(condition.at("left")),
                                 ReadPlanValue(condition.at("right")), matches_nulls});
    }
    const size_t left = step.Input(0).width;
    std::vector<size_t> kept = KeptPositions(List(node, "left_projection_map"), left);
    if (form.join == kMark) {
      kept.push_back(step.width++);
    } else if (form.join != kExistence) {
      const size_t right = step.Input(1).width;
      for (const size_t position : KeptPositions(List(node, "right_projection_map"), right, left))
        kept.push_back(position);
      step.width += right;
    }
    return Keep(std::move(step), kept);
  }

  // Each CTE's definition and its number of steps, by DuckDB's number for it.
  std::map<uint64_t, std::pair<StepPointer, size_t>> ctes_;
  size_t steps_ = 0;
};

}  // namespace

bool PlanStep::AlwaysGroupsBy(size_t position) const {
  return position < values.size() &&
         std::ranges::all_of(
             grouping_sets, [&](const auto& set) { return set.contains(position); });
}

PlanValue PlanStep::Column(size_t position) const {
  std::string type;
  const size_t first_function = width - functions.size();
  if (kind == Kind::kOther) return PlanValue::Column(position, type);
  if (position >= first_function) {
    type = functions.at(position - first_function).type;
  } else if (kind == Kind::kScan || kind == Kind::kProject || kind == Kind::kAggregate) {
    type = values.at(position).type;
  } else if (position < Input().width) {
    type = Input().Column(position).type;
  } else if (kind == Kind::kJoin) {
    type = join == Join::kMark ? "BOOLEAN" : Input(1).Column(position - Input().width).type;
  }
  return PlanValue::Column(position, type);
}

StepPointer ReadQueryPlan(const SplicedSql& sql, Engine& engine, const Cancellation& cancel) {
  try {
    return StepReader().Read(PlanOf(sql, engine, cancel).at("plans").at(0), std::nullopt);
  } catch (const Json::exception& error) {
    LogDebug(fmt::format("can't read a plan: {}", error.what()));
  } catch (const std::out_of_range& error) {
    LogDebug(fmt::format("can't follow a plan: {}", error.what()));
  }
  return nullptr;
}

}  // namespace lakana::engine
