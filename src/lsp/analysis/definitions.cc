#include "lsp/analysis/definitions.h"

#include "base/formats/yaml.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "project/types/places.h"

namespace lakana::lsp {
namespace {

Place PlaceOfToken(const SourceFile& file, size_t token) {
  return {&file, file.outline.SpanOf(token)};
}

// Returns the place of the name that starts at `location`.
Place PlaceOfName(const SourceFile& file, const Location& location, const std::string& name) {
  const size_t begin = file.text.OffsetOf(location);
  const bool is_there = FoldColumn(file.text.text().substr(begin, name.size())) == FoldColumn(name);
  return {&file, {begin, is_there ? begin + name.size() : begin}};
}

// Follows one column's name through SELECTs and tables, until it is written out.
class ColumnFinder {
 public:
  ColumnFinder(Analysis& analysis, std::string name)
      : analysis_(analysis), name_(std::move(name)) {}

  std::optional<Place> InTable(const std::string& table) {
    const std::string path = analysis_.PathOf(table);
    if (path.empty()) return std::nullopt;
    const SourceFile& file = analysis_.File(path);
    if (file.IsSqlAsset()) return InBlock(file, file.outline.top).value_or(Place{&file, {}});
    const project::Asset other{.path = path, .kind = project::Source()};
    return PlaceOfName(file, project::PlaceOfColumn(other, file.text.text(), name_), name_);
  }

  std::optional<Place> InRelation(const SourceFile& file, const Relation& relation) {
    if (relation.alias > relation.tokens.first) {
      if (auto listed = InList(file, {*relation.alias + 1, relation.tokens.end})) return listed;
    }
    if (const auto table = analysis_.TableOf(file, relation)) return InTable(*table);
    if (!relation.cte) {
      return relation.body ? InBlock(file, relation.body)
                           : PlaceOfToken(file, relation.tokens.first);
    }
    const Cte& cte = file.outline.ctes[*relation.cte];
    const std::optional<Place> listed = InList(file, {cte.tokens.first + 1, cte.open});
    return listed ? listed : InBlock(file, cte.body);
  }

 private:
  std::optional<Place> InList(const SourceFile& file, TokenRange list) const {
    for (size_t token = list.first; token < list.end; ++token) {
      if (file.outline.IsNamed(token, name_)) return PlaceOfToken(file, token);
    }
    return std::nullopt;
  }

  std::optional<Place> InBlock(const SourceFile& file, std::optional<size_t> index) {
    constexpr int kMostSteps = 1000;  // Assets may read each other while one is being edited.
    if (!index || ++steps_ > kMostSteps) return std::nullopt;
    const Outline& outline = file.outline;
    const Block& block = outline.blocks[*index];
    for (const SelectItem& item : block.items) {
      if (item.name && outline.IsNamed(*item.name, name_)) return PlaceOfToken(file, *item.name);
    }
    for (const SelectItem& item : block.items) {  // `* REPLACE (a AS b)` and `* RENAME (a AS b)`
      for (size_t token = item.tokens.first; !item.name && token < item.tokens.end; ++token) {
        if (outline.sql.Is(token - 1, "AS") && outline.IsNamed(token, name_))
          return PlaceOfToken(file, token);
      }
    }
    for (const size_t each : block.relations) {
      const Relation& relation = outline.relations[each];
      if (IsExpanded(outline, block, relation) &&
          FindColumn(analysis_.ColumnsOf(file, relation), name_) != nullptr)
        return InRelation(file, relation);
    }
    return std::nullopt;
  }

  // Whether a star may stand for the relation's columns. `a.*` doesn't for those of `b`.
  static bool IsExpanded(const Outline& outline, const Block& block, const Relation& relation) {
    const std::string name = outline.sql.Name(relation.alias.value_or(relation.name.end - 1));
    for (const SelectItem& item : block.items) {
      const size_t after = outline.DottedNameAt(item.tokens.first).end;
      const bool is_qualified = outline.sql.Is(after, ".") && outline.sql.Is(after + 1, "*");
      if (is_qualified ? outline.IsNamed(after - 1, name) : !item.name) return true;
    }
    return block.items.empty();
  }

  Analysis& analysis_;
  const std::string name_;
  int steps_ = 0;
};

std::optional<Place> PlaceOfTable(Analysis& analysis, const std::string& table) {
  const std::string path = analysis.PathOf(table);
  if (path.empty()) return std::nullopt;
  const SourceFile& file = analysis.File(path);
  const project::Asset* asset = analysis.manifest().Find(table);
  const size_t begin = file.text.OffsetOf(Location{path, asset != nullptr ? asset->line : 1});
  return Place{&file, {begin, begin}};
}

std::optional<Place> PlaceOfMacro(Analysis& analysis, const std::string& name) {
  const engine::Macro& macro = analysis.manifest().macros.at(name);
  const SourceFile& file = analysis.File(macro.path);
  const engine::TokenizedSql& sql = file.outline.sql;
  size_t token = sql.IndexAt(file.text.OffsetOf(Location{macro.path, macro.line}) + macro.begin);
  while (token < sql.tokens.size() && !sql.Is(token + 1, "(")) ++token;
  return token < sql.tokens.size() ? std::optional(PlaceOfToken(file, token)) : std::nullopt;
}

// An environment may set a variable too, or alone.
void AddPlacesOfVariable(const SourceFile& config, const YamlNode& section, const std::string& name,
                         std::vector<Place>& places) {
  for (const YamlNode& entry : section.items) {
    if (section.key == "vars" && AsciiLower(entry.key) == name)
      places.push_back(PlaceOfName(config, entry.Where(), name));
    AddPlacesOfVariable(config, entry, name, places);
  }
}

}  // namespace

std::optional<Place> FindDefinition(Analysis& analysis, const TableColumn& column) {
  return ColumnFinder(analysis, column.column).InTable(column.table);
}

std::vector<Place> FindDefinitions(Analysis& analysis, const SourceFile& file,
                                   const Symbol& symbol) {
  std::vector<Place> places;
  const auto add = [&](const std::optional<Place>& place) {
    if (place) places.push_back(*place);
  };
  MatchVariant(
      symbol, [&](const TableSymbol& table) { add(PlaceOfTable(analysis, table.name)); },
      [&](const CteSymbol& cte) { add(PlaceOfToken(file, cte.cte->tokens.first)); },
      [&](const RelationSymbol& alias) { add(PlaceOfToken(file, alias.relation->alias.value())); },
      [&](const ColumnSymbol& column) {
        for (const Relation* relation : column.relations)
          add(ColumnFinder(analysis, column.name).InRelation(file, *relation));
      },
      [&](const AliasSymbol& alias) { add(PlaceOfToken(file, alias.token)); },
      [&](const MacroSymbol& macro) { add(PlaceOfMacro(analysis, macro.name)); },
      [&](const VariableSymbol& variable) {
        const SourceFile& config = analysis.File(project::kConfigFile);
        project::Findings().Check([&] {
          AddPlacesOfVariable(config, ParseYaml({config.path, config.text.text()}), variable.name,
                              places);
        });
      });
  return places;
}

std::vector<Place> GoToDefinition(Analysis& analysis, const SourceFile& file,
                                  const Mention& mention) {
  std::vector<Place> places;
  const auto* alias = std::get_if<AliasSymbol>(&mention.symbol);
  if (alias != nullptr && file.outline.SpanOf(alias->token).begin == mention.span.begin) {
    const std::string name = file.outline.sql.Name(alias->token);
    for (const TableColumn& source : analysis.SourcesOf(file, *alias->block, name).columns) {
      if (const auto place = FindDefinition(analysis, source)) places.push_back(*place);
    }
  }
  return places.empty() ? FindDefinitions(analysis, file, mention.symbol) : places;
}

}  // namespace lakana::lsp
