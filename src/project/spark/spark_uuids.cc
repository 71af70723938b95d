#include "project/spark/spark_uuids.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "engine/sql/parsed_query.h"
#include "project/spark/spark_tokens.h"
#include "project/spark/spark_translation.h"

namespace lakana::project {

std::string WithUuidViews(std::string sql, const std::map<std::string, UuidView>& views,
                          engine::Engine& engine, const Cancellation& cancel) {
  const engine::TokenizedSql tokens = TokenizeSpark(sql);
  std::set<std::string> names;
  for (size_t i = 0; i < tokens.tokens.size(); ++i) names.insert(FoldColumn(tokens.Name(i)));
  const auto is_named = [&](const auto& path) { return names.contains(FoldColumn(path.back())); };

  // The translation keeps every offset, so the edits apply to the original.
  const engine::ParsedQuery query = engine::ParseUnresolved(TranslateSpark(tokens), engine, cancel);
  std::vector<engine::TextEdit> edits;
  std::set<std::string> aliases;
  for (const engine::TableReference& table : query.tables) {
    const auto view = views.find(FoldName(table.name));
    if (view == views.end() || std::ranges::none_of(view->second.columns, is_named)) continue;
    const size_t next = tokens.IndexAt(table.end);
    if (tokens.Is(next, "FOR") || tokens.Is(next, "TABLESAMPLE") || tokens.Is(next + 2, "OF"))
      continue;
    edits.push_back({table.begin, table.end, table.before + view->second.name + table.after});
    aliases.insert(table.after);
  }
  for (const engine::TextEdit& qualifier : query.qualifiers) {
    if (aliases.contains(" AS " + qualifier.text)) edits.push_back(qualifier);
  }
  std::ranges::sort(edits, std::greater(), &engine::TextEdit::begin);
  for (const engine::TextEdit& edit : edits) {
    sql.replace(edit.begin, edit.end - edit.begin,
                ReplaceAll(ReplaceAll(edit.text, "`", "``"), "\"", "`"));
  }
  return sql;
}

}  // namespace lakana::project
