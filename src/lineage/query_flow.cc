#include "lineage/query_flow.h"

#include <algorithm>

#include "query/table_resolver.h"

namespace lakana::lineage {

std::optional<QueryFlow> TraceFlow(const query::Context& context, project::InferredSchemas& schemas,
                                   const engine::ParsedQuery& query, const InputNamer& name_of) {
  for (const engine::TableReference& table : query.tables) {
    // An older snapshot's columns aren't those of today's table.
    if (table.at || schemas.Of({name_of(table)}).key.empty()) return std::nullopt;
  }
  QueryFlow flow;
  const auto resolve = [&](const engine::TableReference& table) {
    const std::string name = name_of(table);
    const size_t number = std::ranges::find(flow.inputs, name) - flow.inputs.begin();
    if (number == flow.inputs.size()) flow.inputs.push_back(name);
    return query::ResolvedTable{
        engine::SplicedSql(engine::TracedInput(schemas.Select(name), number)),
        schemas.IsSource(name)};
  };
  const engine::SplicedSql sql = query::SpliceTables(context, query, resolve);
  auto columns = engine::TraceColumns(sql, flow.inputs.size(), context.engine, context.cancel);
  if (!columns) return std::nullopt;
  flow.columns = std::move(*columns);
  return flow;
}

}  // namespace lakana::lineage
