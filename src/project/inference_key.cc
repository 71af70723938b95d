#include "project/inference_key.h"

#include <algorithm>

#include "base/hash.h"
#include "base/install.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/column_flow.h"

namespace lakana::project {

std::string KeyOfTable(const std::vector<iceberg::Field>& fields) {
  return Sha256(engine::StandIn(fields));
}

std::string KeyOfQuery(const Manifest& manifest, const Asset& asset,
                       const engine::Definitions& definitions, const std::string& inputs_key) {
  Json facts = Json::array({inputs_key});
  for (const std::string& name : asset.variables) facts.push_back(definitions.variables.at(name));
  for (const std::string& name : asset.macros) facts.push_back(definitions.macros.at(name).text);
  return Sha256(manifest.files.at(asset.path) + DumpJson(facts));
}

std::optional<std::vector<engine::Column>> RecallColumns(const Manifest& manifest,
                                                         const Asset& asset,
                                                         const engine::Definitions& definitions,
                                                         const query::FieldsByTable& tables) {
  // Another release may have another DuckDB.
  if (manifest.compiler != Version()) return std::nullopt;
  std::string inputs_key = kInputsKeyStart;
  for (const Input& input : asset.inputs) {
    const auto table = tables.find(FoldName(input.name));
    if (table == tables.end()) return std::nullopt;
    inputs_key += KeyOfTable(table->second);
  }
  const auto quoting = [](const engine::Column& c) { return engine::QuotesStandIn(c.name); };
  if (asset.inferred.key != KeyOfQuery(manifest, asset, definitions, inputs_key) ||
      std::ranges::any_of(asset.inferred.result, quoting)) {
    return std::nullopt;
  }
  return asset.inferred.result;
}

}  // namespace lakana::project
