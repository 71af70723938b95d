#include "refresh/rules/analysis.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/macros/macro_registry.h"
#include "engine/sql/fingerprint.h"
#include "engine/sql/tokens.h"
#include "query/context.h"

namespace lakana::refresh {
namespace {

// Returns the first of the lower-case `words` that `sql` has outside of text and comments, or "".
std::string FindWord(std::string_view sql, std::initializer_list<const char*> words) {
  const engine::TokenizedSql tokens = engine::Tokenize(sql);
  for (size_t i = 0; i < tokens.tokens.size(); ++i) {
    const engine::Token::Kind kind = tokens.tokens[i].kind;
    if (kind != engine::Token::Kind::kWord && kind != engine::Token::Kind::kQuotedName) continue;
    const std::string name = AsciiLower(tokens.Name(i));
    if (std::ranges::count(words, name) > 0) return name;
  }
  return "";
}

std::string WithMacros(const query::Context& context, const engine::SplicedSql& sql) {
  return sql.text() + "\n;" + Join(context.engine.macros().For(sql.text()).Statements(), ";");
}

// Returns words such as " at line 7" for an offset into the outline's SQL, or "".
std::string AtLine(const QueryOutline& query, std::optional<size_t> offset,
                   const LineFinder& find_line) {
  const auto translate = [&](std::optional<size_t> at) {
    Error place(ErrorKind::kQuery, "");
    place.offset = at;
    query.sql.Translate(place);
    return place.offset;
  };
  const std::optional<size_t> place = translate(offset);
  if (!place) return "";
  // All of a view's text stands for the one place where the view is named. So does the SELECT
  // that we put in the place of a table.
  const bool is_in_view = translate(*offset + 1) == place &&
                          AsciiUpper(query.sql.text().substr(*offset, 6)) != "SELECT";
  return fmt::format("{} at line {}", is_in_view ? " in the view" : "", find_line(*place));
}

// Returns a reason such as "it uses now() at line 3". A macro's text isn't in the outline.
std::string SayUses(const QueryOutline& query, const std::string& what,
                    const LineFinder& find_line) {
  const std::string last_word = ReplaceAll(what.substr(what.rfind(' ') + 1), "()", "");
  const engine::TokenizedSql sql = engine::Tokenize(query.sql.text());
  for (size_t i = 0; i < sql.tokens.size(); ++i) {
    if (sql.Is(i, AsciiUpper(last_word)) && (!what.ends_with("()") || sql.Is(i + 1, "(")))
      return "it uses " + what + AtLine(query, sql.tokens[i].begin, find_line);
  }
  return "it uses " + what;
}

// Rewrites `value`, which is over the columns of `result.step`, to be over the result's columns.
std::optional<engine::PlanValue> OverResult(const ResultAt& result, engine::PlanValue value) {
  if (const auto position = result.Find(value))
    return engine::PlanValue::Column(*position, value.type);
  if (value.IsColumn() || !value.IsKnown()) return std::nullopt;
  for (engine::PlanValue& operand : value.operands) {
    auto rewritten = OverResult(result, operand);
    if (!rewritten) return std::nullopt;
    operand = std::move(*rewritten);
  }
  return value;
}

// Returns the result's columns, and what a final window computes from them to partition its rows.
std::vector<engine::PlanValue> CandidateKeys(ResultAt result) {
  std::vector<engine::PlanValue> candidates;
  for (const engine::PlanValue& column : result.columns)
    candidates.push_back(engine::PlanValue::Column(candidates.size(), column.type));
  for (result.SkipProjections(); result.step->kind == engine::PlanStep::Kind::kFilter;
       result.SkipProjections())
    result.step = &result.step->Input();
  for (const engine::PlanFunction& window : result.step->functions) {
    for (const engine::PlanValue& partition : window.partitions) {
      const auto value = OverResult(result, partition);
      if (value && !value->ColumnsRead().empty() && std::ranges::count(candidates, *value) == 0)
        candidates.push_back(*value);
    }
  }
  return candidates;
}

OrObstacle<Additions> AdditionsBeneath(const engine::PlanStep& step, const Tables& grown) {
  const LinearRule rule(step);
  Additions additions;
  for (const size_t table : grown) {
    OrObstacle<Tables> emptied = rule.TablesToEmpty(table);
    if (const auto* obstacle = std::get_if<Obstacle>(&emptied)) return *obstacle;
    additions[table] = std::get<Tables>(std::move(emptied));
  }
  return additions;
}

}  // namespace

int RankAsKey(const engine::PlanValue& value) {
  if (value.type == "DATE") return 0;
  return value.IsTemporal() ? 1 : 2;
}

Error RefusalToRebuild(const Capability& capability) {
  return {ErrorKind::kInvalid,
          "`refresh: required` is set, but the table can only be rebuilt in full: " +
              capability.obstacle,
          "change the query, or remove that key"};
}

std::string WhyVolatile(const query::Context& context, const QueryOutline& query,
                        const LineFinder& find_line) {
  if (query.reads_past) return "it reads an older snapshot of a table";
  const std::string call = engine::FingerprintOf(WithMacros(context, query.sql)).volatile_call;
  return call.empty() ? "" : SayUses(query, call, find_line);
}

Analysis::Analysis(const query::Context& context, QueryOutline query, LineFinder find_line)
    : query_(std::move(query)),
      find_line_(std::move(find_line)),
      order_(Obstacle()),
      merge_(Obstacle()) {
  std::string& problem = std::get<Obstacle>(order_).problem =
      WhyVolatile(context, query_, find_line_);
  // A collation makes different values equal, and the others give results that depend on which
  // files are read.
  const std::string word =
      FindWord(WithMacros(context, query_.sql), {"collate", "bitstring_agg", "vector_type"});
  if (problem.empty() && !word.empty()) problem = SayUses(query_, AsciiUpper(word), find_line_);
  if (!problem.empty()) return;
  plan_ = engine::ReadQueryPlan(query_.sql, context.engine, context.cancel);
  if (!plan_) {
    problem = FindWord(query_.sql.text(), {"positional"}).empty()
                  ? "its plan has a step that automatic refresh doesn't know"
                  : SayUses(query_, "POSITIONAL", find_line_);
    return;
  }
  BlockTables(*plan_, {}, scanned_);
  order_ = FindResultOrder(*plan_, query_.is_ordered);
  if (std::holds_alternative<ResultOrder>(order_)) merge_ = FindMergeRule(order().body);
}

std::optional<Obstacle> Analysis::CommonObstacle(const Tables& changed) const {
  if (const auto* obstacle = std::get_if<Obstacle>(&order_)) return *obstacle;
  if (std::ranges::all_of(changed, [&](size_t table) { return scanned_.contains(table); }))
    return std::nullopt;
  return Obstacle{nullptr, "it names a table that its plan doesn't read"};
}

OrObstacle<Additions> Analysis::Append(const Tables& grown) const {
  if (auto obstacle = CommonObstacle(grown)) return *obstacle;
  return AdditionsBeneath(*order().body.step, grown);
}

OrObstacle<Additions> Analysis::Merge(const Tables& grown) const {
  if (auto obstacle = CommonObstacle(grown)) return *obstacle;
  if (const auto* obstacle = std::get_if<Obstacle>(&merge_)) return *obstacle;
  // A group that was cut off could come back with the new rows.
  if (order().limit) return Obstacle{nullptr, "its LIMIT leaves out rows that a merge would need"};
  return AdditionsBeneath(*merge_rule().beneath, grown);
}

OrObstacle<std::vector<KeyColumn>> Analysis::Keys(const Tables& changed) const {
  if (auto obstacle = CommonObstacle(changed)) return *obstacle;
  const ResultAt& body = order().body;
  std::vector<KeyColumn> keys;
  Obstacle first{nullptr, "the result has no column of whole numbers, decimals, text or times"};
  bool has_obstacle = false;
  for (const engine::PlanValue& candidate : CandidateKeys(body)) {
    const engine::PlanValue value = candidate.Through(body.columns);
    if (!value.CanBeKey() || !value.IsKnown()) continue;
    KeyPaths paths = FollowKey(*body.step, value);
    const auto blocked = std::ranges::find_if(
        changed, [&](size_t table) { return paths.obstacles.contains(table); });
    if (blocked == changed.end()) {
      keys.push_back({candidate, std::move(paths)});
    } else if (first.step == nullptr &&
               (!has_obstacle || paths.obstacles[*blocked].step != nullptr)) {
      first = paths.obstacles[*blocked];
      has_obstacle = true;
    }
  }
  if (keys.empty() && !has_obstacle) {
    // A step that stops even a constant says more than the lack of a column does.
    const KeyPaths paths = FollowKey(*body.step, {.kind = engine::PlanValue::Kind::kConstant});
    for (const size_t table : changed) {
      if (paths.obstacles.contains(table)) return paths.obstacles.at(table);
    }
  }
  if (keys.empty()) return first;
  std::ranges::stable_sort(keys, {}, [&](const KeyColumn& key) {
    const auto is_linked = [&](size_t table) { return key.paths.links.contains(table); };
    return std::pair(std::ranges::any_of(changed, is_linked), RankAsKey(key.value));
  });
  return keys;
}

std::optional<KeyColumn> Analysis::ClusteringKey(size_t largest_table) const {
  const Tables largest = {largest_table};
  const OrObstacle<std::vector<KeyColumn>> keys = Keys(largest);
  if (std::holds_alternative<Obstacle>(keys) || !order().sql.empty() ||
      !std::holds_alternative<Obstacle>(Append(largest))) {
    return std::nullopt;
  }
  return std::get<0>(keys).front();
}

std::string Analysis::WhyOrderMatters() const {
  if (!plan_) return std::get<Obstacle>(order_).problem;
  const engine::PlanStep* reader = FindReaderOfOrder(*plan_);
  return reader == nullptr ? "" : Describe({reader, "depends on the order of the rows"});
}

Capability Analysis::Capabilities() const {
  std::set<Method> methods;
  std::string obstacle;
  for (size_t table = 0; table < query_.tables; ++table) {
    if (Append({table}).index() == 0)
      methods.insert(order().sql.empty() ? Method::kAppend : Method::kMerge);
    if (Merge({table}).index() == 0) methods.insert(Method::kMerge);
    const OrObstacle<std::vector<KeyColumn>> keys = Keys({table});
    if (keys.index() == 0) {
      methods.insert(Method::kKeys);
    } else if (obstacle.empty()) {
      obstacle = Describe(std::get<Obstacle>(keys));
    }
  }
  if (query_.tables == 0) obstacle = "it reads no table";
  if (methods.empty()) return {{Method::kFull}, obstacle};
  return {{methods.begin(), methods.end()}, ""};
}

// DuckDB's plan has no place for a step, so this takes the nearest use of the step's keyword.
std::optional<size_t> Analysis::Locate(const engine::PlanStep& step) const {
  const engine::TokenizedSql sql = engine::Tokenize(query_.sql.text());
  const bool lacks_partitions = std::ranges::any_of(
      step.functions, [](const engine::PlanFunction& each) { return each.partitions.empty(); });
  const auto distance = [&](size_t offset) {
    return std::max(offset, step.near.value_or(0)) - std::min(offset, step.near.value_or(0));
  };
  std::optional<size_t> best;
  for (size_t i = 0; !step.keyword.empty() && i < sql.tokens.size(); ++i) {
    if (!sql.Is(i, step.keyword)) continue;
    if (step.keyword == "OVER" && sql.Is(i + 1, "(") &&
        sql.Is(i + 2, "PARTITION") == lacks_partitions) {
      continue;
    }
    if (!best || distance(sql.tokens[i].begin) < distance(*best)) best = sql.tokens[i].begin;
  }
  return best;
}

std::string Analysis::Describe(const Obstacle& obstacle) const {
  if (obstacle.step == nullptr) return obstacle.problem;
  const std::optional<size_t> offset = Locate(*obstacle.step);
  // DuckDB numbers such rows with a window.
  if (!offset && obstacle.step->keyword == "OVER" &&
      !FindWord(query_.sql.text(), {"ordinality"}).empty())
    return SayUses(query_, "WITH ORDINALITY", find_line_);
  return fmt::format("the {}{} {}", obstacle.step->name,
                     AtLine(query_, offset ? offset : obstacle.step->near, find_line_),
                     obstacle.problem);
}

}  // namespace lakana::refresh
