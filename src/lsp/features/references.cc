#include "lsp/features/references.h"

#include <algorithm>
#include <functional>

#include "base/overloaded.h"
#include "base/text.h"

namespace lakana::lsp {
namespace {

class ReferenceFinder {
 public:
  ReferenceFinder(Analysis& analysis, const SourceFile& file) : analysis_(analysis), file_(file) {}

  std::set<Place> Find(const Symbol& symbol) && {
    MatchVariant(
        symbol, [&](const TableSymbol& table) { OfTable(table.name); },
        [&](const CteSymbol& cte) {
          AddWhere<CteSymbol>(file_, [&](const auto& other) { return other.cte == cte.cte; });
        },
        [&](const RelationSymbol& alias) {
          AddWhere<RelationSymbol>(
              file_, [&](const auto& other) { return other.relation == alias.relation; });
        },
        [&](const ColumnSymbol& column) {
          const std::vector<TableColumn> copied = CopiedBy(file_, column);
          OfColumns(copied.empty() ? OfLocalColumn(symbol) : copied);
        },
        [&](const AliasSymbol&) { OfColumns(OfLocalColumn(symbol)); },
        [&](const MacroSymbol& macro) { OfName(macro); },
        [&](const VariableSymbol& variable) { OfName(variable); });
    return std::move(found_);
  }

 private:
  // Visits what the file's names mean. If `only` is given, other names are skipped.
  void ForEachMention(const SourceFile& file, const std::function<void(const Mention&)>& visit,
                      const std::string& only = {}) {
    const Outline& outline = file.outline;
    for (size_t token = 0; token < outline.sql.tokens.size(); ++token) {
      if (!outline.IsName(token) && !outline.sql.IsVariable(token - 1)) continue;
      if (!only.empty() && FoldName(outline.sql.Name(token)) != FoldName(only)) continue;
      if (const auto mention = MentionOfToken(analysis_, file, token)) visit(*mention);
    }
  }

  template <typename Kind, typename Test>
  void AddWhere(const SourceFile& file, const Test& is_wanted, const std::string& only = {}) {
    const auto add = [&](const Mention& mention) {
      const Kind* symbol = std::get_if<Kind>(&mention.symbol);
      if (symbol != nullptr && is_wanted(*symbol)) found_.insert({&file, mention.span});
    };
    ForEachMention(file, add, only);
  }

  template <typename Kind>
  void OfName(const Kind& symbol) {
    const auto is_same = [&](const Kind& other) { return other.name == symbol.name; };
    for (const SourceFile* file : analysis_.SqlFiles())
      AddWhere<Kind>(*file, is_same, symbol.name.substr(symbol.name.rfind('.') + 1));
  }

  void OfTable(const std::string& table) {
    OfName(TableSymbol{table});
    const auto add = [&](const std::string& path, const std::vector<project::Input>& inputs) {
      for (const project::Input& input : inputs) {
        if (FoldName(input.name) != FoldName(table)) continue;
        const SourceFile& file = analysis_.File(path);
        const size_t line = file.text.OffsetOf(Location{path, input.line});
        const size_t at = file.text.text().find(input.name, line);
        if (at != kNoPosition) found_.insert({&file, {at, at + input.name.size()}});
      }
    };
    for (const project::Asset& asset : analysis_.manifest().assets) {
      if (asset.Is<project::PythonAsset>()) add(asset.path, asset.inputs);
      for (const project::Check& check : asset.checks) {
        if (check.IsShort()) add(check.path, check.inputs);
      }
    }
  }

  // Returns the columns of tables that this one passes on unchanged.
  std::vector<TableColumn> CopiedBy(const SourceFile& file, const ColumnSymbol& column) {
    std::vector<TableColumn> copied;
    for (const Relation* relation : column.relations) {
      const Sources sources = analysis_.SourcesOf(file, *relation, column.name);
      if (sources.is_copy) std::ranges::copy(sources.columns, std::back_inserter(copied));
    }
    return copied;
  }

  // Adds the uses of a column that this file computes. Returns the asset's columns that it becomes.
  std::vector<TableColumn> OfLocalColumn(const Symbol& symbol) {
    const std::vector<Place> start = FindDefinitions(analysis_, file_, symbol);
    std::set<Place> copies(start.begin(), start.end());
    const auto is_copy = [&](const Place& place) { return copies.contains(place); };
    ForEachMention(file_, [&](const Mention& mention) {
      const auto* alias = std::get_if<AliasSymbol>(&mention.symbol);
      const bool is_use = alias != nullptr
                              ? file_.outline.SpanOf(alias->token).begin != mention.span.begin
                              : std::holds_alternative<ColumnSymbol>(mention.symbol);
      if (!is_use ||
          std::ranges::none_of(FindDefinitions(analysis_, file_, mention.symbol), is_copy))
        return;
      found_.insert({&file_, mention.span});
      if (const auto name = NameOfCopy(mention.span)) copies.insert({&file_, *name});
    });
    std::vector<TableColumn> results;
    if (!file_.IsSqlAsset()) return results;
    for (const engine::Column& column : analysis_.ColumnsOf(file_.table)) {
      const auto place = FindDefinition(analysis_, {file_.table, column.name});
      if (place && is_copy(*place)) results.push_back({file_.table, column.name});
    }
    return results;
  }

  // If the column at `span` is a whole item of a select list, returns that item's name.
  std::optional<Span> NameOfCopy(Span span) const {
    const Outline& outline = file_.outline;
    const size_t token = outline.sql.IndexAt(span.begin);
    const auto block = outline.BlockAt(token);
    if (!block) return std::nullopt;
    for (const SelectItem& item : outline.blocks[*block].items) {
      if (!item.name) continue;
      TokenRange value = item.tokens;
      if (item.has_alias && item.name == value.first) {
        value.first += 2;
      } else if (item.has_alias) {
        value.end -= outline.sql.Is(*item.name - 1, "AS") ? 2 : 1;
      }
      if (value.first == outline.DottedNameAt(token).first && value.end == token + 1)
        return outline.SpanOf(*item.name);
    }
    return std::nullopt;
  }

  void OfColumns(std::vector<TableColumn> open) {
    if (open.empty()) return;
    std::map<std::string, std::set<const SourceFile*>> readers;
    for (const SourceFile* file : analysis_.SqlFiles()) {
      for (const Relation& relation : file->outline.relations) {
        if (const auto table = analysis_.TableOf(*file, relation)) readers[*table].insert(file);
      }
    }
    std::set<TableColumn> copies;
    std::set<const SourceFile*> files;
    while (!open.empty()) {
      const TableColumn column = std::move(open.back());
      open.pop_back();
      if (!copies.insert(column).second) continue;
      for (const SourceFile* file : readers[column.table]) {
        files.insert(file);
        if (!file->IsSqlAsset()) continue;
        for (const engine::Column& result : analysis_.ColumnsOf(file->table)) {
          const Sources sources = analysis_.SourcesOf({file->table, result.name});
          if (sources.is_copy && std::ranges::count(sources.columns, column) > 0)
            open.push_back({file->table, result.name});
        }
      }
    }
    for (const SourceFile* file : files) {
      AddWhere<ColumnSymbol>(*file, [&](const ColumnSymbol& use) {
        return !use.is_field && std::ranges::any_of(CopiedBy(*file, use), [&](const auto& source) {
          return copies.contains(source);
        });
      });
    }
  }

  Analysis& analysis_;
  const SourceFile& file_;
  std::set<Place> found_;
};

}  // namespace

std::set<Place> FindReferences(Analysis& analysis, const SourceFile& file, const Symbol& symbol,
                               Declarations declarations) {
  std::set<Place> places = ReferenceFinder(analysis, file).Find(symbol);
  for (const Place& place : FindDefinitions(analysis, file, symbol)) {
    if (declarations == Declarations::kIncluded) {
      places.insert(place);
    } else {
      places.erase(place);
    }
  }
  return places;
}

}  // namespace lakana::lsp
