#include "project/check_types.h"

#include <algorithm>

#include "base/text.h"
#include "query/bind.h"

namespace lakana::project {
namespace {

Verdict Bind(const query::Context& context, const Tree& tree,
             const engine::Definitions& definitions, const Asset& table, const Check& check,
             InferredSchemas& schemas) {
  const std::string text = check.IsShort() ? BadRowsSql(table.name, check)
                                           : DecodeSource(tree.Read(check.path), check.path);
  Verdict verdict = schemas.Check(engine::ParseQuery(text.substr(check.sql_offset), context.engine,
                                                     context.cancel, definitions));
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

}  // namespace

void CheckTypesOfChecks(const query::Context& context, const Tree& tree, const Manifest& manifest,
                        InferredSchemas& schemas, TypeReport& report) {
  const engine::Definitions definitions = manifest.Definitions();
  for (const auto* tables : {&manifest.assets, &manifest.checked_inputs}) {
    for (const Asset& table : *tables) {
      if (!table.problems.empty()) continue;
      for (const Check& check : table.checks) {
        const Verdict verdict = Bind(context, tree, definitions, table, check, schemas);
        if (!verdict.error) continue;
        const Asset* owner = OwnerOf(manifest, table);
        const auto weight =
            owner != nullptr ? TypeFinding::Weight::kError : TypeFinding::Weight::kDoubtful;
        report.findings.push_back(
            {(owner != nullptr ? *owner : table).name, weight, *verdict.error});
        if (!verdict.doubt.empty())
          report.findings.back().Doubt("it may yet run: " + verdict.doubt);
      }
    }
  }
}

}  // namespace lakana::project
