#include "tasks/declared_tables.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/tables/table_files.h"
#include "engine/parquet/scan.h"
#include "engine/sql/quote.h"
#include "project/types/declared_types.h"
#include "query/context.h"

namespace lakana::tasks {

void RequireExternalInputs(const query::Context& context, const project::Manifest& manifest,
                           const project::Asset& asset) {
  for (const project::Input& input : asset.inputs) {
    const project::ExternalTable* table = manifest.FindDeclared(input.name);
    if (table == nullptr) continue;
    const query::BoundQuery real =
        query::Outline(context, "FROM " + engine::QuoteTable(input.name), {}, {});
    if (auto misfit = project::FindMisfit(*table, real.columns)) throw std::move(*misfit);
  }
}

query::TableResolver EmptyOwnTable(const query::Context& context, const Build& build,
                                   const catalog::Object& target) {
  const project::Asset& asset = build.asset;
  const bool has_rows = target.Exists() && !(build.full_refresh && asset.KeepsRows());
  const auto is_own = [key = FoldName(asset.name)](const auto& table) {
    return FoldName(table.name) == key;
  };
  const bool is_declared = !asset.result_types.empty();
  if (has_rows || std::ranges::none_of(asset.inputs, is_own) ||
      (!is_declared && (!target.Exists() || target.IsView())))
    return {};
  const engine::SplicedSql no_rows(engine::ScanFiles(
      is_declared ? project::WithAddedFields(asset, project::DeclaredFields(asset.result_types))
                  : catalog::LoadColumns(context.store, target).fields,
      {}));
  return [=](const engine::TableReference& table) {
    return is_own(table) ? std::optional(query::ResolvedTable{no_rows}) : std::nullopt;
  };
}

}  // namespace lakana::tasks
