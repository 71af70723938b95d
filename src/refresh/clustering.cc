#include "refresh/clustering.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/json.h"
#include "base/settings.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "engine/types/values.h"
#include "iceberg/predicate.h"
#include "query/context.h"
#include "refresh/key_slice.h"
#include "write/table_write.h"

namespace lakana::refresh {
namespace {

// Returns increasing values of `key` that may divide the table into parts of about one file each.
// They are guessed from the files' lower bounds. Any values give the right rows.
std::vector<std::string> GuessBoundaries(const query::Context& context, Input& input,
                                         const engine::PlanValue& key) {
  const std::set<size_t> columns = key.ColumnsRead();
  if (columns.size() != 1) return {};
  const iceberg::Field& field = input.table().fields.at(*columns.begin());
  std::multimap<std::optional<iceberg::Rank>, iceberg::DataFile> files;
  for (const auto& entry : catalog::ListFiles(context.store, input.metadata()).data) {
    const auto bound = entry.file.lower_bounds.find(field.id);
    if (bound == entry.file.lower_bounds.end()) return {};
    files.emplace(iceberg::RankOf(field.type, bound->second), entry.file);
  }
  std::vector<std::string> starts;
  int64_t rows = 0;
  for (const auto& [rank, file] : files) {
    if (rows > RowsPerRange(context) * 3 / 4) {
      starts.push_back(engine::ValueSql(field.type, file.lower_bounds.at(field.id)));
      rows = 0;
    }
    rows += file.record_count;
  }
  if (starts.empty()) return {};
  const std::string keys = fmt::format(
      "SELECT k::VARCHAR FROM (SELECT DISTINCT {} AS k FROM (VALUES ({})) v({})) "
      "WHERE k IS NOT NULL ORDER BY k",
      input.SqlOf(key), Join(starts, "), ("), engine::QuoteName(field.name));
  std::vector<std::string> boundaries;
  for (const Json& row : context.engine.Execute(keys, context.cancel))
    boundaries.push_back(row.at(0));
  return boundaries;
}

KeySlice RangeOf(const query::Context& context, const ReplaceClustered& how,
                 const std::optional<std::string>& low, const std::optional<std::string>& high) {
  return {how.key, KeySet(context, low, high, how.key.value.type), *how.inputs};
}

// Returns no ranges if together they would read the inputs many times over.
std::vector<KeySlice> DivideByKey(const query::Context& context, const ReplaceClustered& how,
                                  const std::vector<std::string>& boundaries) {
  int64_t allowed = 0;
  for (const Input& input : *how.inputs) allowed += 4 * input.table().rows;
  std::vector<KeySlice> ranges;
  for (size_t i = 0; !boundaries.empty() && i <= boundaries.size(); ++i) {
    KeySlice& range = ranges.emplace_back(
        RangeOf(context, how, i > 0 ? std::optional(boundaries[i - 1]) : std::nullopt,
                i < boundaries.size() ? std::optional(boundaries[i]) : std::nullopt));
    // Row groups are skipped within a file, but a table that isn't filtered is computed on whole.
    for (size_t table = 0; table < how.inputs->size(); ++table)
      allowed -= range.RowsToRead(table).value_or(10 * how.inputs->at(table).table().rows);
    if (allowed < 0 && !context.settings.refresh_ignores_cost) return {};
  }
  return ranges;
}

query::BoundQuery Sorted(const query::BoundQuery& unsorted, const engine::PlanValue& key) {
  query::BoundQuery rows = WithClauses(unsorted, "ORDER BY " + PositionalSql(key));
  rows.order = engine::RowOrder::kAcrossFiles;
  return rows;
}

query::BoundQuery BindRange(const ReplaceClustered& how, KeySlice& range) {
  Substitutes substitutes;
  range.Filter(substitutes);
  query::BoundQuery rows = WithClauses(how.rebind(substitutes), "WHERE " + range.Condition());
  rows.order = engine::RowOrder::kOneFile;
  return rows;
}

}  // namespace

int64_t RowsPerRange(const query::Context& context) {
  return context.settings.refresh_ignores_cost ? 32 : engine::kRowsPerFile;
}

void ReplaceClustered::Write(write::TableWrite& write, const query::BoundQuery& rows) const {
  const query::Context& context = write.context;
  std::vector<std::string> boundaries;
  if (key.paths.CanFilter(largest) &&
      std::ranges::none_of(rows.policies, &catalog::CallerPolicies::Any))
    boundaries =
        GuessBoundaries(context, inputs->at(largest), key.paths.values.at(largest).front());
  std::vector<KeySlice> ranges = DivideByKey(context, *this, boundaries);
  if (ranges.empty()) return AddRows(write, Sorted(rows, key.value));
  AddRows(write, BindRange(*this, ranges.front()));
  // A small result would make many small files, and is quick to sort.
  if (*write.staged.rows < RowsPerRange(context) / 4) {
    KeySlice rest = RangeOf(context, *this, boundaries.front(), std::nullopt);
    return AddRows(write, Sorted(BindRange(*this, rest), key.value));
  }
  for (size_t i = 1; i < ranges.size(); ++i) AddRows(write, BindRange(*this, ranges[i]));
}

}  // namespace lakana::refresh
