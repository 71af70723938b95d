#include "project/types/check_types.h"

#include <algorithm>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "platform/parallel.h"
#include "query/bind.h"

namespace lakana::project {
namespace {

Verdict Bind(const query::Context& context, const Tree& tree,
             const engine::Definitions& definitions, const Asset& table, const Check& check,
             InferredSchemas& schemas) {
  CheckedTable judged{check.subject.empty() ? table.name : check.subject};
  if (check.MayNameStructField())
    judged.columns = schemas.ColumnsOf(judged.name).value_or(judged.columns);
  const std::string text =
      check.IsShort() ? BadRowsSql(judged, check) : DecodeSource(tree.Read(check.path), check.path);
  engine::ParsedQuery query = engine::ParseQuery(text.substr(check.sql_offset), context.engine,
                                                 context.cancel, definitions);
  engine::ApplyWholeNames(check.whole_names, query);
  Verdict verdict = schemas.Check(query);
  if (!verdict.error) return verdict;
  if (check.IsShort()) verdict.error->offset.reset();
  query::LocateError(*verdict.error, check.path, text, check.sql_offset);
  if (!verdict.error->location) verdict.error->location = Location{check.path, check.line};
  return verdict;
}

const Asset* OwnerOf(const Manifest& manifest, const Asset& table) {
  if (!table.only_checked) return &table;
  const auto reader = std::ranges::find_if(manifest.assets, [&](const Asset& asset) {
    return std::ranges::count(asset.parents, table.name) > 0;
  });
  return reader == manifest.assets.end() ? nullptr : &*reader;
}

// Returns a hash of all that the checks depend on, or "" if a table's columns are unknown.
std::string KeyOfChecks(const Asset& table, const engine::Definitions& definitions,
                        InferredSchemas& schemas) {
  std::vector<std::string> names = {table.name};
  Json facts = Json::array();
  for (const Check& check : table.checks) {
    for (const Input& input : check.inputs) names.push_back(input.name);
    facts.push_back(ToJson(check));
    for (const std::string& name : check.variables) facts.push_back(definitions.variables.at(name));
    for (const std::string& name : check.macros) facts.push_back(definitions.macros.at(name).text);
  }
  const std::string key = schemas.Of(names).key;
  return key.empty() ? "" : Sha256(key + DumpJson(facts));
}

TypeFinding FindingOf(const Manifest& manifest, const Asset& table, const Verdict& verdict) {
  using enum TypeFinding::Weight;
  const Asset* owner = OwnerOf(manifest, table);
  TypeFinding finding{(owner != nullptr ? *owner : table).name,
                      owner != nullptr ? kError : kDoubtful, verdict.error.value()};
  if (!verdict.doubt.empty()) finding.Doubt("this is only a warning, since " + verdict.doubt);
  return finding;
}

}  // namespace

void CheckTypesOfChecks(const query::Context& context, const Tree& tree, const Manifest& previous,
                        Manifest& manifest, InferredSchemas& schemas, TypeReport& report) {
  const engine::Definitions definitions = manifest.Definitions();
  std::vector<Asset*> tables;
  for (auto* list : {&manifest.assets, &manifest.checked_inputs}) {
    for (Asset& table : *list) {
      if (table.problems.empty() && !table.checks.empty()) tables.push_back(&table);
    }
  }
  std::vector<std::vector<TypeFinding>> findings(tables.size());
  ParallelFor(tables.size(), UsableCores(), [&](size_t i) {
    Asset& table = *tables[i];
    std::string key = table.only_checked ? "" : KeyOfChecks(table, definitions, schemas);
    const Asset* old = previous.compiler == manifest.compiler ? previous.Find(table.name) : nullptr;
    if (key.empty() || old == nullptr || old->inferred.checks_key != key) {
      for (const Check& check : table.checks) {
        const Verdict verdict = Bind(context, tree, definitions, table, check, schemas);
        if (verdict.error) findings[i].push_back(FindingOf(manifest, table, verdict));
        if (!verdict.columns) key.clear();
      }
    }
    table.inferred.checks_key = std::move(key);
  });
  for (std::vector<TypeFinding>& of_table : findings)
    std::ranges::move(of_table, std::back_inserter(report.findings));
}

}  // namespace lakana::project
