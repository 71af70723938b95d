// Stages a query's result as the next version of a table or a view. The caller publishes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "query/bind.h"
#include "write/renames.h"
#include "write/staged_write.h"
#include "write/strategies/append.h"
#include "write/strategies/replace.h"

namespace lakana::write {

// Says what happens when the result's columns differ from those of an existing table.
enum class OnSchemaChange : std::uint8_t {
  kRefuse,
  kEvolve,  // The table takes the result's columns.
  // Like kEvolve, but a table that keeps its rows also keeps the columns that the result lacks. The
  // new rows are NULL there.
  kEvolveKeepingColumns,
};

struct WriteOptions {
  Strategy strategy = Replace{};
  bool rebuild = false;  // If true, the table's rows are dropped whatever the strategy is.
  OnSchemaChange on_schema_change = OnSchemaChange::kEvolve;
  std::string mismatch_hint;  // The hint for a result that kRefuse rejects.
  std::optional<std::vector<std::string>> partition_by;  // Set for an asset. See ChooseSpec.
  RenameSyntax rename_syntax = RenameSyntax::kNone;
  // Gives other parts of the result than the one that is written. A function's result has none.
  query::NarrowedQuery whole_result;

  bool KeepsRows() const { return !rebuild && strategy.keeps_rows; }
};

// Returns a condition for Bind's `narrowing` that every row that StageRows takes meets, or "".
std::string ConditionOnNewRows(const query::Context& context, const catalog::Object& target,
                               const WriteOptions& options);

// Prepares a write, runs its strategy, and stages it. A missing table is created. `target` must
// have been looked up before `rows` was bound, so that a write in between conflicts.
StagedWrite StageRows(const query::Context& context, const catalog::Object& target,
                      const query::BoundQuery& rows, const WriteOptions& options);

// `sql` is what `query` was bound from.
StagedWrite StageView(const query::Context& context, const catalog::Object& target,
                      const query::BoundQuery& query, std::string sql);

// Stages the files of a plain append again, on top of the writer that came first. Returns false if
// they no longer fit, or if the append read its own table.
bool RestageAppend(const query::Context& context, const catalog::Object& target,
                   StagedWrite& write);

}  // namespace lakana::write
