#include "catalog/lineage.h"

#include "api/resources.h"

namespace lakana::api {
namespace {

Response Trace(const Call& call) {
  const auto depth = call.Integer("depth");
  if (depth && *depth < 0) {
    throw Error(ErrorKind::kUsage, "the depth can't be negative",
                "1 shows only the nearest tables; leave it out for all");
  }
  catalog::Lineage lineage;
  call.database.Read([&](db::Transaction& tx) {
    const std::string name = call.Name("name");
    const auto root = catalog::FindObject(tx, call.environment, name);
    if (!root) throw catalog::ObjectNotFound(tx, call.caller, call.environment, name);
    lineage = catalog::TraceLineage(tx, call.caller, call.environment, *root,
                                    call.Flag("downstream"), depth);
  });
  Json body = {{"nodes", Json::array()},
               {"edges", Json::array()},
               {"hidden_nodes", lineage.hidden_nodes},
               {"truncated", lineage.truncated}};
  for (const catalog::LineageNode& node : lineage.nodes) {
    body["nodes"].push_back(
        {{"id", node.id}, {"name", node.name}, {"kind", node.kind}, {"dropped", node.dropped}});
  }
  for (const auto& [from, to] : lineage.edges)
    body["edges"].push_back({{"from", from}, {"to", to}});
  return {body};
}

}  // namespace

std::vector<Operation> LineageOperations() {
  using enum Parameter::Type;
  return {
      {"tables.lineage",
       "GET /environments/{environment}/tables/{name}/lineage",
       OnObject(access::Right::kReadTable).AlsoForTasks(),
       {{"name", kText, true}, {"downstream", kFlag}, {"depth", kInteger}},
       Trace},
  };
}

}  // namespace lakana::api
