#include "pgwire/sql/view_integers.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/text.h"
#include "engine/sql/parsed_query.h"
#include "engine/sql/quote.h"
#include "query/context.h"
#include "query/interactive/information_schema.h"

namespace lakana::pgwire {
namespace {

// Returns the items of a REPLACE clause, by the folded name of each view that the query names.
std::map<std::string, std::vector<std::string>> CastsByView(const query::Context& context,
                                                            const query::BoundQuery& bound) {
  std::map<std::string, std::vector<std::string>> casts;
  for (const catalog::Object& object : bound.objects) {
    const std::string view = FoldName(object.name);
    const auto names_it = [&](const std::string& name) { return FoldName(name) == view; };
    if (!object.IsView() || std::ranges::none_of(bound.names, names_it)) continue;
    for (const auto& [name, type] : query::ListColumnsOf(context, object)) {
      if (type != "HUGEINT" && type != "UBIGINT") continue;
      casts[view].push_back(
          fmt::format("CAST({0} AS DECIMAL(38,0)) AS {0}", engine::QuoteName(name)));
    }
  }
  return casts;
}

}  // namespace

std::optional<TracedSql> WithViewsAsDecimals(const query::Context& context, const TracedSql& sql,
                                             const engine::Definitions& definitions,
                                             const query::BoundQuery& bound) {
  const auto casts = CastsByView(context, bound);
  if (casts.empty()) return std::nullopt;
  const engine::ParsedQuery parsed =
      engine::ParseQuery(sql.text(), context.engine, context.cancel, definitions);
  std::vector<engine::TextEdit> edits = parsed.qualifiers;
  for (const engine::TableReference& table : parsed.tables) {
    const auto items = ValueOrEmpty(casts, FoldName(table.name));
    if (items.empty()) {
      edits.push_back({table.end, table.end, table.after + " "});
      continue;
    }
    edits.push_back({table.begin, table.end,
                     fmt::format(" {}(SELECT * REPLACE ({}) FROM {}){} ", table.before,
                                 Join(items, ", "), engine::QuoteTable(table.name), table.after)});
  }
  std::ranges::sort(edits, {}, &engine::TextEdit::begin);
  TracedSql edited;
  size_t copied = 0;
  for (const engine::TextEdit& edit : edits) {
    if (edit.begin < copied) continue;  // The parser may find one place twice.
    edited += sql.Slice(copied, edit.begin);
    edited += TracedSql(edit.text, sql.OriginOf(edit.begin));
    copied = edit.end;
  }
  return edited += sql.Slice(copied, sql.text().size());
}

}  // namespace lakana::pgwire
