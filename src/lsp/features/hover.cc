#include "lsp/features/hover.h"

#include <fmt/format.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "engine/macros/macro_reader.h"
#include "engine/types/table_types.h"
#include "lsp/analysis/symbols.h"
#include "lsp/features/keys.h"

namespace lakana::lsp {
namespace {

std::string Paragraphs(std::vector<std::string> paragraphs) {
  std::erase(paragraphs, "");
  return Join(paragraphs, "\n\n");
}

std::string NameAndType(const engine::Column& column) {
  return fmt::format("`{}`: `{}`", column.name, engine::DisplayType(column.type));
}

std::string ListColumns(const Columns& columns,
                        const std::map<std::string, std::string>& descriptions = {}) {
  constexpr size_t kMostListed = 100;
  std::vector<std::string> lines;
  for (const engine::Column& column : columns) {
    if (lines.size() == kMostListed) {
      lines.push_back(fmt::format("- and {} more", columns.size() - kMostListed));
      break;
    }
    std::string& line = lines.emplace_back("- " + NameAndType(column));
    const auto text = descriptions.find(FoldColumn(column.name));
    if (text != descriptions.end() && !text->second.empty())
      line += ". " + ReplaceAll(text->second, "\n", " ");
  }
  return Join(lines, "\n");
}

std::string DescribeTable(Analysis& analysis, const std::string& table) {
  const project::Asset* asset = analysis.manifest().Find(table);
  const catalog::Object* object = analysis.Existing(table);
  std::string_view kind = object != nullptr ? catalog::KindName(object->kind) : "table";
  if (asset != nullptr) kind = asset->MaterializationName();
  const catalog::Descriptions& descriptions = analysis.DescriptionsOf(table);
  return Paragraphs({fmt::format("`{}` ({})", table, kind), descriptions.description,
                     descriptions.owner.empty() ? "" : "Owner: " + descriptions.owner,
                     ListColumns(analysis.ColumnsOf(table), descriptions.columns)});
}

std::string DescribeSources(const Sources& sources) {
  std::vector<std::string> names;
  names.reserve(sources.columns.size());
  for (const auto& [table, column] : sources.columns)
    names.push_back(fmt::format("`{}.{}`", table, column));
  if (names.empty()) return "";
  return fmt::format("{} {}", sources.is_copy ? "From" : "Computed from", Join(names, ", "));
}

std::string DescribeAlias(Analysis& analysis, const SourceFile& file, const AliasSymbol& alias) {
  const std::string name = file.outline.sql.Name(alias.token);
  const Sources sources = analysis.SourcesOf(file, *alias.block, name);
  const engine::Column* column = FindColumn(analysis.ColumnsOf(file, *alias.block), name);
  if (column == nullptr) return "";
  Sources described = sources;
  if (file.IsSqlAsset() && alias.block == &file.outline.blocks[file.outline.top.value_or(0)]) {
    described.columns.assign(1, TableColumn{file.table, column->name});
    described.is_copy = true;
  }
  return Paragraphs(
      {NameAndType(*column), analysis.InheritedDescription(described), DescribeSources(sources)});
}

std::string DescribeSymbol(Analysis& analysis, const SourceFile& file, const Symbol& symbol) {
  const engine::TokenizedSql& sql = file.outline.sql;
  return MatchVariant(
      symbol, [&](const TableSymbol& table) { return DescribeTable(analysis, table.name); },
      [&](const CteSymbol& cte) {
        return Paragraphs({fmt::format("`{}` (CTE)", sql.Name(cte.cte->tokens.first)),
                           ListColumns(analysis.ColumnsOf(file, *cte.cte))});
      },
      [&](const RelationSymbol& alias) {
        const auto table = analysis.TableOf(file, *alias.relation);
        return table ? DescribeTable(analysis, *table)
                     : ListColumns(analysis.ColumnsOf(file, *alias.relation));
      },
      [&](const ColumnSymbol& column) {
        const Sources sources = analysis.SourcesOf(file, *column.relations.front(), column.name);
        return Paragraphs({NameAndType(*column.value),
                           column.is_field ? "" : analysis.InheritedDescription(sources),
                           DescribeSources(sources)});
      },
      [&](const AliasSymbol& alias) { return DescribeAlias(analysis, file, alias); },
      [&](const MacroSymbol& macro) {
        return fmt::format("```sql\n{}\n```",
                           engine::StatementOf(analysis.manifest().macros.at(macro.name)));
      },
      [&](const VariableSymbol& used) {
        const auto found = analysis.manifest().variables.find(used.name);
        if (found == analysis.manifest().variables.end()) return std::string();
        const project::Variable& variable = found->second;
        return fmt::format("`${}`: `{}{}`\n\n`{}`", used.name, AsciiLower(variable.sql_type),
                           variable.is_list ? "[]" : "", Join(variable.values, ", "));
      });
}

}  // namespace

std::optional<Hover> HoverAt(Analysis& analysis, const SourceFile& file, size_t offset) {
  if (const auto entry = KeyEntryAt(file, offset); entry && !entry->is_in_value) {
    for (const KeyHelp& key : KeysOf(file)) {
      if (key.name == file.text.TextOf(entry->key)) return Hover{key.help, entry->key};
    }
  }
  const auto mention = MentionAt(analysis, file, offset);
  if (!mention) return std::nullopt;
  std::string markdown = DescribeSymbol(analysis, file, mention->symbol);
  if (markdown.empty()) return std::nullopt;
  return Hover{std::move(markdown), mention->span};
}

}  // namespace lakana::lsp
