#include "refresh/refresher.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/json.h"
#include "base/lookup.h"
#include "base/settings.h"
#include "base/text.h"
#include "engine/parquet/parquet_writer.h"

namespace lakana::refresh {
namespace {

using catalog::RowsIn;

constexpr double kWriteCost = 2;
constexpr double kFilterCost = 0.25;  // The cost of a row that is read and then filtered out.

bool LostRows(const Input& input) { return input.changed().loses; }

double Real(int64_t rows) { return static_cast<double>(rows); }

}  // namespace

Refresh InFull(std::string reason) { return {Outcome{Method::kFull, std::move(reason)}}; }

double RebuildCost(const query::Context& context, const query::BoundQuery& query,
                   const StoredResult& stored) {
  if (context.settings.refresh_ignores_cost) return INFINITY;
  double cost = kWriteCost * Real(stored.Rows());
  for (const query::Recipe::Table& table : query.recipe->tables) cost += Real(table.rows);
  return cost;
}

Refresher::Refresher(const query::Context& context, const query::BoundQuery& outline,
                     Rebinder rebind, const Analysis& analysis, std::deque<Input>& inputs,
                     StoredResult& stored)
    : context_(context),
      outline_(outline),
      rebind_(std::move(rebind)),
      analysis_(analysis),
      inputs_(inputs),
      stored_(stored),
      rebuild_cost_(RebuildCost(context, outline, stored)) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].changed().count > 0) changed_.insert(i);
  }
}

Refresh Refresher::Run() {
  const bool only_gains = std::ranges::none_of(inputs_, LostRows);
  for (const Input& input : inputs_) {
    // A row of a small table may well take part in as large a share of the result.
    if (std::isfinite(rebuild_cost_) && input.changed().count * 2 > input.table().rows &&
        !Pays(Real(input.changed().count) * 3))
      return InFull(fmt::format("much of {} changed", input.Name()));
  }
  std::optional<Obstacle> merge_obstacle;
  if (only_gains) {
    if (const auto append = analysis_.Append(changed_); append.index() == 0) {
      if (!Pays(CostOfWriting(0))) return InFull("it is sorted, so all its rows must be written");
      return Stage(analysis_.order().sql.empty() ? Method::kAppend : Method::kMerge, {},
                   WriteAdditions(std::get<Additions>(append)), "");
    }
    const OrObstacle<Additions> merge = analysis_.Merge(changed_);
    if (const auto* additions = std::get_if<Additions>(&merge)) {
      if (auto merged = TryMerge(*additions)) return std::move(*merged);
      return InFull("the new rows touch too many of its files");
    }
    merge_obstacle = std::get<Obstacle>(merge);
  }
  const OrObstacle<std::vector<KeyColumn>> keys = analysis_.Keys(changed_);
  if (keys.index() == 0) return TryKeys(std::get<0>(keys));
  const Obstacle& obstacle = std::get<Obstacle>(keys);
  std::string reason = analysis_.Describe(obstacle);
  // Say why neither method applies, where a small edit may allow a merge.
  if (merge_obstacle && merge_obstacle->step == obstacle.step && obstacle.step != nullptr &&
      merge_obstacle->problem != obstacle.problem)
    reason += ", and " + merge_obstacle->problem;
  if (!only_gains &&
      (analysis_.Merge(changed_).index() == 0 || analysis_.Append(changed_).index() == 0))
    reason = fmt::format("{}, and {}", DescribeChange(), reason);
  return InFull(std::move(reason));
}

std::string Refresher::DescribeChange() const {
  constexpr size_t kMostNames = 3;
  std::vector<std::string> names;
  for (const size_t table : changed_) names.push_back(inputs_[table].Name());
  const std::string tables =
      names.size() > kMostNames ? Count(std::ssize(names), "input") : Join(names, " and ");
  return std::ranges::any_of(inputs_, LostRows) ? "rows changed in " + tables
                                                : tables + " gained rows";
}

bool Refresher::Pays(double cost) const { return cost <= 0.75 * rebuild_cost_; }

double Refresher::CostOfWriting(int64_t rows) const {
  return kWriteCost * Real(analysis_.order().sql.empty() ? rows : stored_.Rows());
}

Refresh Refresher::Stage(Method method, const StoredRows& dropped, DataFiles added,
                         const std::string& key) {
  std::string reason = DescribeChange();
  if (!key.empty()) reason += fmt::format(", so some values of `{}` were computed again", key);
  return {Outcome{method, std::move(reason)},
          stored_.Stage(dropped, std::move(added), analysis_.order(), outline_.inputs)};
}

// Where several tables gained rows, they take turns. Each one's new rows meet the present rows of
// the tables before it and the old rows of those after it, so that no pair is counted twice.
DataFiles Refresher::WriteAdditions(const Additions& additions) {
  DataFiles files;
  for (const auto& [table, emptied] : additions) {
    Substitutes substitutes = {{table, inputs_[table].GainedRows()}};
    for (const size_t other : emptied) substitutes.emplace(other, inputs_[other].NoRows());
    for (const size_t other : changed_) {
      if (other > table && !emptied.contains(other))
        substitutes.emplace(other, inputs_[other].OldRows());
    }
    std::ranges::move(stored_.Write(rebind_(substitutes)), std::back_inserter(files));
  }
  return files;
}

std::optional<Refresh> Refresher::TryMerge(const Additions& additions) {
  const MergeRule& rule = analysis_.merge_rule();
  const DataFiles batch = WriteAdditions(additions);
  if (batch.empty()) return Stage(Method::kMerge, {}, {}, "");

  // Only the stored rows that share one key column's value with the batch take part.
  const std::vector<engine::PlanValue>& columns = analysis_.order().body.columns;
  std::vector<size_t> usable = rule.key;
  std::erase_if(usable, [&](size_t position) { return !columns[position].CanBeKey(); });
  std::ranges::stable_sort(usable, {}, [&](size_t at) { return RankAsKey(columns[at]); });
  std::optional<KeySet> keys;
  StoredRows touched;
  if (usable.empty()) {
    touched = stored_.AllRows();
  } else {
    const std::string& type = columns[usable.front()].type;
    const auto key = engine::PlanValue::Column(usable.front(), type);
    keys.emplace(context_,
                 engine::SplicedSql(fmt::format("SELECT CAST({} AS {}) FROM ({})",
                                                PositionalSql(key), type, stored_.Select(batch))),
                 type);
    touched = stored_.RowsWith(key, *keys, stored_.FilesWith(key, *keys));
  }
  if (!Pays(CostOfWriting(RowsIn(touched.whole_files) + RowsIn(touched.mixed_files))))
    return std::nullopt;
  return Stage(
      Method::kMerge, touched,
      stored_.Write(fmt::format("WITH __rows AS ({} UNION ALL {}) {}", stored_.Select(touched),
                                stored_.Select(batch), rule.select)),
      "");
}

KeySet Refresher::ChangedKeys(const KeyColumn& column, double& cost) {
  const auto select = [](const std::string& value, const std::string& type,
                         const engine::SplicedSql& rows) {
    return rows.Wrap(fmt::format("SELECT CAST({} AS {}) FROM (", value, type), ")");
  };
  const std::string& type = column.value.type;
  std::vector<engine::SplicedSql> parts;
  std::deque<KeySet> joined_sets;
  for (const size_t table : changed_) {
    const Input& input = inputs_[table];
    const engine::SplicedSql rows = input.GainedAndLostRows();
    for (const engine::PlanValue& value : ValueOrEmpty(column.paths.values, table))
      parts.push_back(select(input.SqlOf(value), type, rows));
    for (const KeyLink& link : ValueOrEmpty(column.paths.links, table)) {
      const KeySet& joined = joined_sets.emplace_back(
          context_, select(input.SqlOf(link.value), link.value.type, rows), link.value.type);
      Input& other = inputs_[link.other];
      const std::string key = other.SqlOf(link.other_key);
      const catalog::LiveFiles files = other.FilesWith(joined, {link.other_value});
      cost += kFilterCost * Real(RowsIn(files));
      parts.push_back(
          select(key, type, other.RowsWith(joined, {link.other_value}, other.RowsOf(files))));
      if (LostRows(other)) parts.push_back(select(key, type, other.GainedAndLostRows()));
    }
  }
  std::vector<std::string> selects;
  selects.reserve(parts.size());
  for (const engine::SplicedSql& part : parts) selects.push_back(part.text());
  engine::SplicedSql values(Join(selects, " UNION ALL "));
  for (const engine::SplicedSql& part : parts) values.Include(part);
  return {context_, values, type};
}

std::optional<Refresher::KeyPlan> Refresher::PlanKeys(const KeyColumn& column) {
  double cost_of_links = 0;
  KeyPlan plan{KeySlice(column, ChangedKeys(column, cost_of_links), inputs_)};
  const catalog::LiveFiles own_files = stored_.FilesWith(column.value, plan.slice.keys());
  plan.cost = cost_of_links + CostOfWriting(RowsIn(own_files));
  if (!Pays(plan.cost)) return std::nullopt;
  double input_rows = 0;
  for (size_t table = 0; table < inputs_.size(); ++table) {
    const int64_t rows = inputs_[table].table().rows;
    input_rows += Real(rows);
    plan.cost += kFilterCost * Real(plan.slice.RowsToRead(table).value_or(rows));
  }
  if (!Pays(plan.cost)) return std::nullopt;
  plan.dropped = stored_.RowsWith(column.value, plan.slice.keys(), own_files);
  // The keys' share of the result stands for their share of the inputs.
  plan.cost += input_rows * Real(plan.dropped.count) / Real(stored_.Rows() + 1);
  if (!Pays(plan.cost)) return std::nullopt;
  return plan;
}

// With a window by user and day, a late row changes only one user's rows of that day. The day's
// other rows must be written again too, but copying them costs half as much as computing them.
std::optional<KeySlice> Refresher::SecondSlice(const KeyPlan& plan,
                                               const std::vector<KeyColumn>& columns) {
  constexpr int64_t kFewestRows = 100'000;
  int64_t changed_rows = 0;
  for (const size_t table : changed_) changed_rows += inputs_[table].changed().count;
  const bool pays =
      std::isinf(rebuild_cost_) || plan.dropped.count > std::max(kFewestRows, 10 * changed_rows);
  if (!pays || plan.dropped.count == 0 || analysis_.order().limit) return std::nullopt;
  for (const KeyColumn& column : columns) {
    const auto can_filter = [&](size_t table) { return column.paths.CanFilter(table); };
    if (&column == &plan.slice.column() || !std::ranges::all_of(changed_, can_filter)) continue;
    double cost_of_links = 0;
    return KeySlice(column, ChangedKeys(column, cost_of_links), inputs_);
  }
  return std::nullopt;
}

Refresh Refresher::TryKeys(const std::vector<KeyColumn>& columns) {
  constexpr size_t kMostTries = 4;
  std::optional<KeyPlan> best;
  for (size_t i = 0; i < std::min(columns.size(), kMostTries); ++i) {
    std::optional<KeyPlan> plan = PlanKeys(columns[i]);
    if (plan && (!best || plan->cost < best->cost)) best.emplace(std::move(*plan));
    if (best && best->cost < rebuild_cost_ / 5) break;
  }
  if (!best) return InFull(DescribeChange() + " for too many of its keys");
  return ApplyKeys(*best, SecondSlice(*best, columns));
}

Refresh Refresher::ApplyKeys(KeyPlan& plan, std::optional<KeySlice> second) {
  const std::optional<int64_t> limit = analysis_.order().limit;
  const char* const cut_off = "its LIMIT leaves out rows that may now belong in the table";
  if (limit && plan.dropped.count > 0 && stored_.Rows() >= *limit) return InFull(cut_off);

  const engine::PlanValue& key = plan.slice.column().value;
  const std::string order =
      plan.dropped.count > engine::kRowsPerFile ? " ORDER BY " + PositionalSql(key) : "";
  std::string is_wanted = plan.slice.Condition();
  Substitutes substitutes;
  plan.slice.Filter(substitutes);
  DataFiles files;
  if (second) {
    second->Filter(substitutes);
    is_wanted += " AND " + second->Condition();
    files = stored_.Write(fmt::format("FROM ({}) WHERE NOT coalesce({}, false){}",
                                      stored_.Select(plan.dropped), second->Condition(), order));
  }
  const query::BoundQuery rows = rebind_(substitutes);
  std::ranges::move(stored_.Write(limit ? rows : WithClauses(rows, "WHERE " + is_wanted + order)),
                    std::back_inserter(files));
  // Under a LIMIT, an incomplete row of another key may have taken the place of one that belongs.
  if (limit && !context_.engine
                    .Execute(fmt::format("SELECT 1 FROM ({}) WHERE NOT coalesce({}, false) LIMIT 1",
                                         stored_.Select(files), is_wanted),
                             context_.cancel)
                    .empty()) {
    return InFull(cut_off);
  }
  return Stage(Method::kKeys, plan.dropped, std::move(files),
               outline_.columns.at(*key.ColumnsRead().begin()).name);
}

}  // namespace lakana::refresh
