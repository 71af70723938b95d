// Applies one of the methods to a table whose inputs changed, if one is sound and cheaper than a
// rebuild. Costs are counted in rows: reading and computing one costs 1, and writing one costs 2.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "refresh/key_slice.h"
#include "refresh/stored_result.h"

namespace lakana::refresh {

struct Refresh {
  Outcome outcome;
  std::optional<write::StagedWrite> write;  // Unset if the method is kFull.
};

Refresh InFull(std::string reason);

// Returns the cost of a rebuild, or infinity if the settings say to ignore costs.
double RebuildCost(const query::Context& context, const query::BoundQuery& query,
                   const StoredResult& stored);

class Refresher {
 public:
  // `inputs` are the tables of the recipe of `outline`. REQUIRES: each has found its rows, and one
  // has changed.
  Refresher(const query::Context& context, const query::BoundQuery& outline, Rebinder rebind,
            const Analysis& analysis, std::deque<Input>& inputs, StoredResult& stored);

  Refresh Run();

 private:
  // A way to refresh by one key column.
  struct KeyPlan {
    KeySlice slice;
    StoredRows dropped;
    double cost = 0;
  };

  std::string DescribeChange() const;
  bool Pays(double cost) const;
  // A table that keeps an order is written whole by every method.
  double CostOfWriting(std::int64_t rows) const;
  Refresh Stage(Method method, const StoredRows& dropped, DataFiles added, const std::string& key);

  DataFiles WriteAdditions(const Additions& additions);
  std::optional<Refresh> TryMerge(const Additions& additions);
  // Adds the cost of finding them to `cost`.
  KeySet ChangedKeys(const KeyColumn& column, double& cost);
  std::optional<KeyPlan> PlanKeys(const KeyColumn& column);
  // Returns the changed values of another key, if those are likely to spare much computing.
  std::optional<KeySlice> SecondSlice(const KeyPlan& plan, const std::vector<KeyColumn>& columns);
  Refresh TryKeys(const std::vector<KeyColumn>& columns);
  Refresh ApplyKeys(KeyPlan& plan, std::optional<KeySlice> second);

  const query::Context& context_;
  const query::BoundQuery& outline_;
  const Rebinder rebind_;
  const Analysis& analysis_;
  std::deque<Input>& inputs_;
  StoredResult& stored_;
  const double rebuild_cost_;
  Tables changed_;
};

}  // namespace lakana::refresh
