#include "lsp/features/completion.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/macros/macro_reader.h"
#include "engine/sql/typed_names.h"
#include "engine/types/table_types.h"
#include "lsp/analysis/symbols.h"
#include "lsp/features/keys.h"

namespace lakana::lsp {
namespace {

// The protocol's CompletionItemKind.
enum class ItemKind : uint8_t {
  kFunction = 3,
  kField = 5,
  kVariable = 6,
  kClass = 7,
  kProperty = 10,
  kValue = 12,
};

class Completer {
 public:
  Completer(Analysis& analysis, const SourceFile& file, size_t offset)
      : analysis_(analysis), file_(file), outline_(file.outline), typed_{offset, offset} {}

  Json Run() && {
    if (const auto entry = KeyEntryAt(file_, typed_.end)) {
      InKeys(*entry);
    } else if (!outline_.sql.text.empty()) {
      InSql();
    }
    return std::move(items_);
  }

 private:
  // `text` replaces what was typed. Items are sorted in the order in which they are offered.
  void Offer(ItemKind kind, const std::string& label, const std::string& detail = {},
             const std::string& documentation = {}, const std::string& text = {}) {
    if (!offered_.emplace(kind, label).second) return;
    const bool is_quoted = file_.text.TextOf(typed_).starts_with('"');
    const std::string bare = ReplaceAll(label, "\"", "");
    Json item = {
        {"label", label},
        {"kind", static_cast<int>(kind)},
        {"sortText", fmt::format("{:06}", items_.size())},
        {"filterText", is_quoted ? '"' + bare + '"' : bare},
        {"textEdit",
         {{"range", file_.text.RangeOf(typed_)}, {"newText", text.empty() ? label : text}}}};
    if (!detail.empty()) item["detail"] = detail;
    if (!documentation.empty()) item["documentation"] = documentation;
    items_.push_back(std::move(item));
  }

  void InKeys(const KeyEntry& entry) {
    const std::string& text = file_.text.text();
    while (typed_.begin > file_.keys->begin && engine::IsWordByte(text[typed_.begin - 1]))
      --typed_.begin;
    for (const KeyHelp& key : KeysOf(file_)) {
      if (!entry.is_in_value) {
        const bool has_colon = text.compare(entry.key.end, 1, ":") == 0;
        typed_ = entry.key;
        Offer(ItemKind::kProperty, key.name, "", key.help, key.name + (has_colon ? "" : ": "));
      } else if (key.name == file_.text.TextOf(entry.key)) {
        for (const std::string& choice : key.choices) Offer(ItemKind::kValue, choice);
        if (!key.takes_columns || !analysis_.FindTable(file_.table)) continue;
        for (const engine::Column& column : analysis_.ColumnsOf(file_.table))
          Offer(ItemKind::kField, column.name, engine::DisplayType(column.type));
      }
    }
  }

  // Whether the cursor is in a string or a comment. `token` is the first that starts after it.
  bool IsInProse(size_t token) const {
    const engine::TokenizedSql& sql = outline_.sql;
    const size_t from = token > 0 ? sql.tokens[token - 1].end : 0;
    if (from > typed_.begin) return true;
    if (token == 0 && file_.keys && typed_.begin < file_.keys->end + 2) return true;
    const size_t start = std::max(from, file_.keys ? file_.keys->end + 2 : 0);
    try {
      const std::string gap = file_.text.text().substr(start, typed_.begin - start);
      return engine::Tokenize(gap + "x").tokens.empty();
    } catch (const Error&) {
      return true;  // A quote or a comment is open here.
    }
  }

  void InSql() {
    const engine::TokenizedSql& sql = outline_.sql;
    size_t token = sql.IndexAt(typed_.end);
    if (token > 0 && sql.tokens[token - 1].end >= typed_.end) {
      const engine::Token& word = sql.tokens[token - 1];
      if (word.kind == engine::Token::Kind::kString) return;
      if (word.kind == engine::Token::Kind::kQuotedName) typed_.end = word.end;
      if (word.kind != engine::Token::Kind::kSymbol) typed_.begin = sql.tokens[--token].begin;
    }
    // The outline has blanked a quote that isn't closed.
    if (typed_.begin > 0 && file_.text.text()[typed_.begin - 1] == '"' &&
        sql.text[typed_.begin - 1] == ' ')
      --typed_.begin;
    if (IsInProse(token)) return;

    if (sql.Is(token - 1, "$") && sql.tokens[token - 1].end == typed_.begin)
      return OfferVariables("");
    std::vector<std::string> qualifier;
    size_t first = token;
    if (sql.Is(token - 1, ".")) {
      if (!outline_.IsName(token - 2)) return;
      first = outline_.DottedNameAt(token - 2).first;
      qualifier = outline_.PartsOf({first, token - 1});
    }
    if (outline_.table_slots.contains(first)) {
      OfferTables(first, qualifier);
    } else if (qualifier.empty()) {
      OfferValues(token);
    } else if (const Columns* members = FindMembers(analysis_, file_, first, qualifier)) {
      const auto mention = MentionOfToken(analysis_, file_, token - 2);
      OfferColumns(*members, mention ? TableNamedBy(mention->symbol) : std::nullopt);
    }
  }

  std::optional<std::string> TableNamedBy(const Symbol& symbol) const {
    if (const auto* table = std::get_if<TableSymbol>(&symbol)) return table->name;
    const auto* alias = std::get_if<RelationSymbol>(&symbol);
    return alias != nullptr ? analysis_.TableOf(file_, *alias->relation) : std::nullopt;
  }

  void OfferTables(size_t token, const std::vector<std::string>& qualifier) {
    for (const Cte& cte : outline_.ctes) {
      if (qualifier.empty() && cte.scope.first <= token && token <= cte.scope.end)
        Offer(ItemKind::kClass, std::string(outline_.sql.Text(cte.tokens.first)), "CTE");
    }
    const std::string start = qualifier.empty() ? "" : Join(qualifier, ".") + ".";
    for (const std::string& table : analysis_.TableNames()) {
      std::vector<std::string> parts = Split(table, '.');
      if (!engine::Completes(table, start) || parts.size() <= qualifier.size()) continue;
      parts.erase(parts.begin(), parts.begin() + std::ssize(qualifier));
      const project::Asset* asset = analysis_.manifest().Find(table);
      Offer(ItemKind::kClass, engine::TableAsTyped(Join(parts, ".")),
            std::string(asset != nullptr ? asset->MaterializationName() : "table"),
            analysis_.DescriptionsOf(table).description);
    }
  }

  void OfferColumns(const Columns& columns, const std::optional<std::string>& table) {
    static const catalog::Descriptions kNone;
    const auto& texts = (table ? analysis_.DescriptionsOf(*table) : kNone).columns;
    for (const engine::Column& column : columns) {
      const auto text = texts.find(FoldColumn(column.name));
      Offer(ItemKind::kField, engine::AsTyped(column.name), engine::DisplayType(column.type),
            text != texts.end() ? text->second : "");
    }
  }

  void OfferValues(size_t token) {
    const auto scopes = RelationsInScope(outline_, token);
    for (const auto& scope : scopes) {
      for (const Relation* relation : scope)
        OfferColumns(analysis_.ColumnsOf(file_, *relation), analysis_.TableOf(file_, *relation));
    }
    if (const auto block = outline_.BlockAt(token)) {
      for (const SelectItem& item : outline_.blocks[*block].items) {
        if (item.has_alias && item.tokens.end < token)
          Offer(ItemKind::kField, std::string(outline_.sql.Text(item.name.value())), "alias");
      }
    }
    for (const auto& scope : scopes) {
      for (const Relation* relation : scope) {
        const std::string name(outline_.sql.Text(relation->alias.value_or(relation->name.end - 1)));
        if (!name.empty()) Offer(ItemKind::kClass, name, outline_.TextOf(relation->name));
      }
    }
    for (const auto& [name, macro] : analysis_.manifest().macros)
      Offer(ItemKind::kFunction, engine::AsTyped(name), "macro", engine::StatementOf(macro));
    OfferVariables("$");
  }

  void OfferVariables(const std::string& sign) {
    for (const auto& [name, variable] : analysis_.manifest().variables)
      Offer(ItemKind::kVariable, sign + name, variable.Literal());
  }

  Analysis& analysis_;
  const SourceFile& file_;
  const Outline& outline_;
  Span typed_;  // The part of a name that an item replaces.
  Json items_ = Json::array();
  std::set<std::pair<ItemKind, std::string>> offered_;
};

}  // namespace

Json CompleteAt(Analysis& analysis, const SourceFile& file, size_t offset) {
  return Completer(analysis, file, offset).Run();
}

}  // namespace lakana::lsp
