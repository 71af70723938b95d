// One table that a query reads, as the run principal sees it, and how it changed since a snapshot.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/plan/plan_value.h"
#include "query/bind.h"
#include "query/recipe.h"
#include "refresh/key_set.h"
#include "refresh/net_change.h"

namespace lakana::refresh {

class Input {
 public:
  // `number` is the table's position in the query's recipe. The query must outlive this.
  Input(const query::Context& context, const query::BoundQuery& query, std::size_t number);

  // Returns what a message calls the table. One that only a view reads isn't named, since not
  // everyone who sees the run may know of it.
  std::string Name() const;
  const query::Recipe::Table& table() const { return table_; }
  const iceberg::TableMetadata& metadata();

  // Finds the files that changed since the snapshot. Returns false if that snapshot is gone.
  bool FindFilesSince(std::int64_t snapshot_id);
  // Null if no file changed.
  NetChange* change() const { return change_.get(); }
  // Whether all the rows that it had were written again, perhaps in another order.
  bool WasReplaced() const;
  // Finds the rows that really changed. `changed` and the first two selections below need that.
  void FindRows();
  const ChangedRows& changed() const { return changed_; }

  // These return rows with the table's columns.
  engine::SplicedSql GainedRows() const;
  engine::SplicedSql GainedAndLostRows() const;
  engine::SplicedSql OldRows();
  engine::SplicedSql RowsOf(const catalog::LiveFiles& files);
  engine::SplicedSql NoRows() const;

  // The `values` below are over the table's columns.
  std::string SqlOf(const engine::PlanValue& value) const;
  // Lists the files that may have a row where any of the values is in `keys`.
  catalog::LiveFiles FilesWith(const KeySet& keys, const std::vector<engine::PlanValue>& values);
  // Returns those of the table's `rows` where any of the values is in `keys`.
  engine::SplicedSql RowsWith(const KeySet& keys, const std::vector<engine::PlanValue>& values,
                              const engine::SplicedSql& rows) const;

 private:
  std::vector<std::string> SqlOf(const std::vector<engine::PlanValue>& values) const;
  engine::SplicedSql Visible(std::string scan) const;

  const query::Context& context_;
  const query::BoundQuery& query_;
  const query::Recipe::Table& table_;
  const std::size_t index_;  // Its position among the query's objects.
  std::optional<iceberg::TableMetadata> metadata_;
  const iceberg::Snapshot* since_ = nullptr;
  std::shared_ptr<NetChange> change_;
  ChangedRows changed_;
};

// Rows to read in the place of some tables, by the tables' positions in the recipe.
using Substitutes = std::map<std::size_t, engine::SplicedSql>;
// Binds the asset's query with those rows.
using Rebinder = std::function<query::BoundQuery(const Substitutes&)>;

// Returns an Input for each table of the query's recipe.
std::deque<Input> InputsOf(const query::Context& context, const query::BoundQuery& query);

}  // namespace lakana::refresh
