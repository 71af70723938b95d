#include "sources/databases/remote_database.h"

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::sources {

std::string TableNameOf(const RemoteTable& table) {
  const auto part = [](const std::string& name) {
    return name.find_first_of(".\"") == kNoPosition ? name : Dialect().Quote(name);
  };
  return table.schema.empty() ? part(table.name) : part(table.schema) + "." + part(table.name);
}

std::vector<std::string> SplitTableName(const std::string& table) {
  std::vector<std::string> parts(1);
  bool is_quoted = false;
  for (size_t i = 0; i < table.size(); ++i) {
    if (table[i] == '.' && !is_quoted) {
      parts.emplace_back();
    } else if (table[i] != '"') {
      parts.back() += table[i];
    } else if (is_quoted && table[i + 1] == '"') {
      parts.back() += table[i++];
    } else {
      is_quoted = !is_quoted;
    }
  }
  if (!is_quoted && parts.size() <= 2 && !parts.front().empty() && !parts.back().empty() &&
      table.find('\0') == kNoPosition)
    return parts;
  throw Error(ErrorKind::kInvalid, fmt::format("`{}` is not a table's name", EscapeControls(table)),
              "write `TABLE` or `SCHEMA.TABLE`, with double quotes around a name that has a dot");
}

Error InstanceDatabaseError() {
  return {ErrorKind::kForbidden,
          "the database holds the metadata of a Lakana instance, so no source may read it",
          "keep the application's tables in a database of their own"};
}

std::string Dialect::Quote(const std::string& name) const {
  const std::string mark(1, quote);
  return mark + ReplaceAll(name, mark, mark + mark) + mark;
}

std::string Dialect::From(const Relation& relation) const {
  // The query may end in a comment.
  if (relation.table.empty()) return fmt::format("({}\n) AS source", relation.Statement());
  std::vector<std::string> parts = SplitTableName(relation.table);
  for (std::string& part : parts) part = Quote(part);
  return Join(parts, ".");
}

std::string Dialect::Select(
    const Selection& selection, const std::string& condition,
    const std::function<std::string(const RemoteColumn&, const std::string&)>& value) const {
  std::vector<std::string> items;
  items.reserve(selection.columns.size());
  for (const RemoteColumn& column : selection.columns)
    items.push_back(value(column, Quote(column.name)));
  return fmt::format("SELECT {} FROM {}{}{}", Join(items, ", "), From(selection.relation),
                     condition.empty() ? "" : " WHERE ", condition);
}

std::string Dialect::InRange(const std::optional<CursorRange>& range) const {
  using enum RemoteColumn::Order;
  if (!range || range->column.order != (range->column.type.IsNumeric() ? kNumber : kTime))
    return "";
  const std::string name = Quote(range->column.name);
  const char* mark = range->column.order == kTime ? "'" : "";
  std::string condition = fmt::format("{0} >= {1}{2}{1}", name, mark, range->from);
  if (!range->to.empty()) condition += fmt::format(" AND {0} <= {1}{2}{1}", name, mark, range->to);
  return fmt::format("{} OR {} IS NULL", condition, name);
}

void AddListedTable(const std::vector<std::string>& row, std::vector<RemoteTable>& tables) {
  if (tables.empty() || tables.back().schema != row.at(0) || tables.back().name != row.at(1))
    tables.push_back({row.at(0), row.at(1), row.at(2)});
  if (!row.at(3).empty()) tables.back().primary_key.push_back(row.at(3));
}

}  // namespace lakana::sources
