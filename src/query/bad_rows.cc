#include "query/bad_rows.h"

#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "query/results.h"

namespace lakana::query {

BoundQuery WithDistinctNames(BoundQuery rows) {
  std::set<std::string> taken;
  for (engine::Column& column : rows.columns) {
    const std::string name = column.name;
    for (int number = 1; !taken.insert(FoldColumn(column.name)).second; ++number)
      column.name = fmt::format("{}_{}", name, number);
  }
  return rows;
}

int64_t WriteBadRows(const Context& context, const BoundQuery& rows,
                     const std::filesystem::path& file) {
  BoundQuery named = WithDistinctNames(rows);
  try {
    return ExportRows(context, named, {}, file);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kQuery) throw;
  }
  // If the query itself is at fault, it fails again.
  named.sql = engine::SelectFrom(named.sql, named.columns.size(), "CAST(COLUMNS(*) AS VARCHAR)");
  for (engine::Column& column : named.columns) column.type = {"VARCHAR"};
  return ExportRows(context, named, {}, file);
}

}  // namespace lakana::query
