#include "write/renames.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "catalog/tables/table_files.h"
#include "query/context.h"

namespace lakana::write {

catalog::Object StageColumnRenames(const query::Context& context, catalog::Object table,
                                   std::vector<iceberg::ColumnRename> renames) {
  if (renames.empty()) return table;
  iceberg::TableMetadata metadata = catalog::LoadMetadata(context.store, table);
  const catalog::TableUpdate update{iceberg::WithRenames(metadata.CurrentSchema().fields, renames)};
  table.renames.columns = std::move(renames);
  return catalog::StageTable(context.store, std::move(table), std::move(metadata), update);
}

std::string OfferRenames(const std::vector<iceberg::Field>& table,
                         const std::vector<iceberg::Field>& result, RenameSyntax syntax) {
  if (syntax == RenameSyntax::kNone) return "";
  const auto spell = [&](const std::string& name) {
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    return syntax == RenameSyntax::kYaml && std::ranges::all_of(name, is_plain)
               ? name
               : DumpJson(Json(name));
  };
  std::vector<std::string> entries;
  for (const iceberg::ColumnRename& rename : iceberg::GuessRenames(table, result))
    entries.push_back(spell(rename.to) + ": " + spell(rename.from));
  if (entries.empty()) return "";
  return fmt::format("if {} renamed, keep {} values with `renamed_columns{}{{{}}}`",
                     entries.size() == 1 ? "the column was" : "the columns were",
                     entries.size() == 1 ? "its" : "their",
                     syntax == RenameSyntax::kYaml ? ": " : "=", Join(entries, ", "));
}

std::string HintForMismatch(const std::string& offer, const std::string& usual) {
  if (offer.empty()) return usual;
  return offer +
         "; otherwise restore the table's columns, or rebuild it with `lakana run --full-refresh`";
}

}  // namespace lakana::write
