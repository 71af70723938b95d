#include "lsp/analysis/symbols.h"

#include <algorithm>
#include <span>

#include "base/text.h"

namespace lakana::lsp {
namespace {

using Names = std::vector<std::string>;

// What a dotted name in an expression starts with: a relation, a column, or both.
struct Binding {
  std::vector<const Relation*> relations;
  size_t qualifiers = 0;  // How many of the parts name the relation.
};

class NameBinder {
 public:
  NameBinder(Analysis& analysis, const SourceFile& file)
      : analysis_(analysis), file_(file), outline_(file.outline) {}

  // Only the first `most_qualifiers` parts may name a relation.
  std::optional<Binding> Bind(size_t token, const Names& parts, size_t most_qualifiers) {
    for (const auto& relations : RelationsInScope(outline_, token)) {
      Binding binding;
      for (const Relation* relation : relations) {
        const size_t count = CountQualifiers(*relation, std::span(parts).first(most_qualifiers));
        if (count > binding.qualifiers) binding = {{relation}, count};
      }
      if (binding.qualifiers > 0) return binding;
      for (const Relation* relation : relations) {
        if (FindColumn(analysis_.ColumnsOf(file_, *relation), parts.front()) != nullptr)
          binding.relations.push_back(relation);
      }
      if (!binding.relations.empty()) return binding;
    }
    return std::nullopt;
  }

  // Follows the parts after the relation's name, up to and including `last`.
  const engine::Column* Follow(const Binding& binding, const Names& parts, size_t last) {
    const Columns* members = &analysis_.ColumnsOf(file_, *binding.relations.front());
    const engine::Column* found = nullptr;
    for (size_t part = binding.qualifiers; part <= last; ++part) {
      found = FindColumn(*members, parts[part]);
      if (found == nullptr) break;
      members = &found->type.children;
    }
    return found;
  }

  std::optional<Symbol> SymbolOf(const Relation& relation) const {
    if (relation.cte) return CteSymbol{&outline_.ctes[*relation.cte]};
    if (auto table = analysis_.TableOf(file_, relation)) return TableSymbol{std::move(*table)};
    return std::nullopt;
  }

  std::optional<Symbol> InExpression(size_t token) {
    const auto block = outline_.BlockAt(token);
    if (!block) return std::nullopt;
    const Block& select = outline_.blocks[*block];
    const TokenRange name = outline_.DottedNameAt(token);
    std::optional<Symbol> alias;
    for (const SelectItem& item : select.items) {
      if (!item.has_alias || !item.name) continue;
      if (item.name == token) return AliasSymbol{&select, token};
      if (name.first == token && outline_.IsNamed(*item.name, outline_.sql.Name(token)))
        alias = AliasSymbol{&select, *item.name};
    }
    const bool is_type = outline_.sql.Is(token - 1, ":") && outline_.sql.Is(token - 2, ":");
    if (!outline_.IsName(token) || is_type || outline_.sql.Is(token - 1, "AS")) return std::nullopt;
    if (alias && select.order_by && token > *select.order_by && name.end == token + 1) return alias;

    const Names parts = outline_.PartsOf(name);
    const size_t part = (token - name.first) / 2;
    const bool goes_on = outline_.sql.Is(name.end, ".");  // As `o.*` does.
    const auto binding = Bind(token, parts, parts.size() - (goes_on ? 0 : 1));
    if (!binding) return alias;
    const Relation* relation = binding->relations.front();
    if (part < binding->qualifiers)
      return relation->alias ? Symbol(RelationSymbol{relation}) : SymbolOf(*relation);
    const engine::Column* value = Follow(*binding, parts, part);
    if (value == nullptr) return std::nullopt;
    return ColumnSymbol{binding->relations, parts[binding->qualifiers], value,
                        part > binding->qualifiers};
  }

 private:
  // A relation goes by its alias, or else by any end of its name.
  size_t CountQualifiers(const Relation& relation, std::span<const std::string> parts) const {
    if (relation.alias)
      return !parts.empty() && outline_.IsNamed(*relation.alias, parts.front()) ? 1 : 0;
    const auto table = analysis_.TableOf(file_, relation);
    const Names name = table ? Split(*table, '.') : outline_.PartsOf(relation.name);
    size_t count = std::min(name.size(), parts.size());
    while (count > 0 && !std::ranges::equal(std::span(name).last(count), parts.first(count), {},
                                            FoldName, FoldName)) {
      --count;
    }
    return count;
  }

  Analysis& analysis_;
  const SourceFile& file_;
  const Outline& outline_;
};

}  // namespace

std::vector<std::vector<const Relation*>> RelationsInScope(const Outline& outline, size_t token) {
  std::vector<std::vector<const Relation*>> scopes;
  for (auto block = outline.BlockAt(token); block; block = outline.blocks[*block].parent) {
    std::vector<const Relation*>& scope = scopes.emplace_back();
    for (const size_t index : outline.blocks[*block].relations) {
      // A subquery or a function in FROM sees only the relations before it.
      if (outline.relations[index].tokens.Has(token)) break;
      scope.push_back(&outline.relations[index]);
    }
  }
  return scopes;
}

const Columns* FindMembers(Analysis& analysis, const SourceFile& file, size_t token,
                           const Names& qualifier) {
  NameBinder binder(analysis, file);
  const auto binding = binder.Bind(token, qualifier, qualifier.size());
  if (!binding) return nullptr;
  if (binding->qualifiers == qualifier.size())
    return &analysis.ColumnsOf(file, *binding->relations.front());
  const engine::Column* value = binder.Follow(*binding, qualifier, qualifier.size() - 1);
  return value != nullptr && value->type.name == "STRUCT" ? &value->type.children : nullptr;
}

std::optional<Mention> MentionOfToken(Analysis& analysis, const SourceFile& file, size_t token) {
  const Outline& outline = file.outline;
  const auto mention = [&](std::optional<Symbol> symbol, TokenRange tokens) {
    return symbol ? std::optional(Mention{std::move(*symbol), outline.SpanOf(tokens)})
                  : std::nullopt;
  };
  const TokenRange itself{token, token + 1};
  const std::string name = AsciiLower(outline.sql.Name(token));
  if (outline.sql.IsVariable(token - 1))
    return mention(VariableSymbol{name}, {token - 1, token + 1});
  for (const Cte& cte : outline.ctes) {
    if (cte.tokens.first == token) return mention(CteSymbol{&cte}, itself);
  }
  NameBinder binder(analysis, file);
  for (const Relation& relation : outline.relations) {
    if (relation.name.Has(token)) return mention(binder.SymbolOf(relation), relation.name);
    if (relation.alias == token) return mention(RelationSymbol{&relation}, itself);
  }
  if (!outline.sql.Is(token + 1, "(")) return mention(binder.InExpression(token), itself);
  if (analysis.manifest().macros.contains(name)) return mention(MacroSymbol{name}, itself);
  return std::nullopt;
}

std::optional<Mention> MentionAt(Analysis& analysis, const SourceFile& file, size_t offset) {
  const Outline& outline = file.outline;
  const bool is_on_dollar = outline.sql.IsVariable(outline.sql.IndexAt(offset)) &&
                            outline.sql.tokens[outline.sql.IndexAt(offset)].begin == offset;
  if (const auto token = outline.WordAt(is_on_dollar ? offset + 1 : offset))
    return MentionOfToken(analysis, file, *token);
  const Span span = DottedWordAt(file.text.text(), offset);
  // A `references` check goes on to name a column.
  std::string name(file.text.TextOf(span));
  for (size_t end = name.size(); end != kNoPosition; end = name.rfind('.')) {
    name.resize(end);
    if (auto table = analysis.FindTable(name))
      return Mention{TableSymbol{std::move(*table)}, Span{span.begin, span.begin + end}};
  }
  return std::nullopt;
}

Span DottedWordAt(const std::string& text, size_t offset) {
  const auto is_inside = [&](size_t at) { return engine::IsWordByte(text[at]) || text[at] == '.'; };
  Span span{offset, offset};
  while (span.begin > 0 && is_inside(span.begin - 1)) --span.begin;
  while (span.end < text.size() && is_inside(span.end)) ++span.end;
  return span;
}

}  // namespace lakana::lsp
