// Applies the rules to one query, and words their obstacles. It looks at no data.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "query/context_fwd.h"
#include "refresh/method.h"
#include "refresh/rules/key_rule.h"
#include "refresh/rules/linear_rule.h"
#include "refresh/rules/merge_rule.h"
#include "refresh/rules/result_order.h"

namespace lakana::refresh {

using Tables = std::set<std::size_t>;  // Tables, by the numbers of their engine::TracedInputs.
// For each table that gained rows, what LinearRule::TablesToEmpty gave.
using Additions = std::map<std::size_t, Tables>;

// Gives the line of the asset's file for an offset into its query.
using LineFinder = std::function<int(std::size_t offset)>;

// A column of the result, or a value that is computed from its columns, such as a day's month.
struct KeyColumn {
  engine::PlanValue value;  // Over the result's columns.
  KeyPaths paths;
};

// Orders columns by how well they serve as a key, the best first. Changes tend to be close together
// in dates and times, and there are fewer dates.
int RankAsKey(const engine::PlanValue& value);

// What a query allows, whatever the data are.
struct Capability {
  std::vector<Method> methods;  // The methods that some change allows, or else only kFull.
  std::string obstacle;         // Set if there is only kFull.
};

// The error for an asset that says `refresh: required`, and has an obstacle.
Error RefusalToRebuild(const Capability& capability);

// A query with a traced stand-in for each of its tables, and with its views written out.
struct QueryOutline {
  engine::SplicedSql sql;
  std::size_t tables = 0;
  bool is_ordered = false;  // Whether its own text ends in ORDER BY.
  bool reads_past = false;  // Whether it uses time travel.
};

// Returns why the query must run again even if its inputs are the same, or "".
std::string WhyVolatile(const query::Context& context, const QueryOutline& query,
                        const LineFinder& find_line);

class Analysis {
 public:
  Analysis(const query::Context& context, QueryOutline query, LineFinder find_line);

  // These say whether a method suits a change of these tables. With a LIMIT, "append" means that
  // the first rows are chosen again from the stored rows and the new ones.
  OrObstacle<Additions> Append(const Tables& grown) const;
  OrObstacle<Additions> Merge(const Tables& grown) const;
  // Columns that need no link come first, and RankAsKey orders the rest.
  OrObstacle<std::vector<KeyColumn>> Keys(const Tables& changed) const;

  // REQUIRES: a method suits.
  const ResultOrder& order() const { return std::get<ResultOrder>(order_); }
  // REQUIRES: Merge suits.
  const MergeRule& merge_rule() const { return std::get<MergeRule>(merge_); }

  // Returns the key by which a rebuild should sort its rows, so that a refresh rewrites few
  // files. A linear query has none, since its rows come in the order of its input's.
  std::optional<KeyColumn> ClusteringKey(std::size_t largest_table) const;

  // Returns why the same rows in another order may give another result, or "".
  std::string WhyOrderMatters() const;

  Capability Capabilities() const;

  std::string Describe(const Obstacle& obstacle) const;

 private:
  std::optional<Obstacle> CommonObstacle(const Tables& changed) const;
  // Returns the offset into the outline's SQL of the word that gave rise to the step.
  std::optional<std::size_t> Locate(const engine::PlanStep& step) const;

  const QueryOutline query_;
  const LineFinder find_line_;
  std::shared_ptr<const engine::PlanStep> plan_;
  ObstaclesByTable scanned_;  // Has an entry for each table that the plan scans.
  OrObstacle<ResultOrder> order_;
  OrObstacle<MergeRule> merge_;
};

}  // namespace lakana::refresh
