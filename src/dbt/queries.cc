// Turns a node's compiled SQL back into a query that a person would have written here.
#include <algorithm>

#include <fmt/format.h>

#include "base/formats/yaml.h"
#include "base/text.h"
#include "dbt/conversion.h"
#include "dbt/sql_text.h"
#include "project/manifest/variables.h"

namespace lakana::dbt {
namespace {

using engine::TextEdit;
using engine::TokenizedSql;

struct VariableUse {
  std::string name;
  std::string yaml;  // Its value.
  TextEdit edit;
};

bool IsNumber(std::string_view text) {
  const std::vector<std::string> parts = Split(text.substr(text.starts_with('-') ? 1 : 0), '.');
  return !parts.empty() && parts.size() <= 2 && std::ranges::all_of(parts, IsDigits) &&
         (parts[0] == "0" || !parts[0].starts_with('0'));
}

// In `GROUP BY 1, 2`, a number is a column's position.
bool IsPosition(const TokenizedSql& sql, size_t index) {
  while (index > 1 && sql.Is(index - 1, ",") && IsDigits(sql.Text(index - 2))) index -= 2;
  return index > 0 && sql.Is(index - 1, "BY");
}

// Returns how to name the variable in place of its value, if that is a whole literal.
std::optional<VariableUse> UseOf(const TokenizedSql& sql, const Alignment::Value& value) {
  const std::string name = AsciiLower(value.variable);
  const std::string text = sql.text.substr(value.begin, value.end - value.begin);
  const size_t next = sql.IndexAt(value.begin + 1);
  if (next == 0 || text.empty() || name.empty() || IsDigits(name.substr(0, 1)) ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != kNoPosition)
    return std::nullopt;
  const size_t index = next - 1;
  const engine::Token& token = sql.tokens[index];
  const std::string before = index > 0 ? AsciiUpper(sql.Text(index - 1)) : "";
  const std::string variable = "$" + name;
  if (token.kind != engine::Token::Kind::kString) {
    const size_t after = sql.IndexAt(value.end);
    const std::string lower = AsciiLower(text);
    if (token.begin != value.begin || sql.tokens[after - 1].end != value.end || before == "." ||
        sql.Is(after, ".") || IsPosition(sql, index) ||
        (!IsNumber(text) && lower != "true" && lower != "false") ||
        (before == "IS" || (before == "NOT" && index > 1 && sql.Is(index - 2, "IS"))))
      return std::nullopt;
    const std::string use = before == "INTERVAL" ? "(" + variable + ")" : variable;
    return VariableUse{name, lower, {value.begin, value.end, use}};
  }
  if (token.begin + 1 != value.begin || token.end <= value.end || sql.text[token.begin] != '\'')
    return std::nullopt;
  const std::string rest = sql.text.substr(value.end, token.end - value.end - 1);
  if (before == "INTERVAL" && IsDigits(text) && IsNumber(text) &&
      (rest.empty() || AsColumnName(rest)))
    return VariableUse{name, text, {token.begin, token.end, "(" + variable + ")" + rest}};
  if (!rest.empty()) return std::nullopt;
  VariableUse use{name, QuotedYaml(sql.Name(index)), {token.begin, token.end, variable}};
  if (before == "DATE" || before == "TIMESTAMP" || before == "TIMESTAMPTZ" || before == "TIME" ||
      (before == "INTERVAL" && text.find(' ') != kNoPosition)) {
    use.edit = {sql.tokens[index - 1].begin, token.end,
                fmt::format("{}::{}", variable, sql.Text(index - 1))};
  } else if (before == "INTERVAL") {
    return std::nullopt;
  }
  return use;
}

// Returns what a run puts in a variable's place.
std::string LiteralOf(const std::string& yaml) {
  project::Variables read;
  project::ReadVariable(ParseYaml({"lakana.yaml", "v: " + yaml}).items.at(0), read);
  return read.at("v").Literal();
}

std::string WithPlainNames(const Conversion& conversion, const std::string& text) {
  const auto& relations = conversion.manifest.relations();
  const TokenizedSql sql = TokensOf(text);
  std::vector<TextEdit> edits;
  for (size_t first = 1; first < sql.tokens.size(); ++first) {
    const bool is_string = sql.tokens[first].kind == engine::Token::Kind::kString;
    const bool follows_from =
        (sql.Is(first - 1, "FROM") && !sql.Is(first - 2, "DISTINCT")) || sql.Is(first - 1, "JOIN");
    if (sql.Is(first - 1, ".") || (is_string && !follows_from && !sql.Is(first - 1, ","))) continue;
    std::string key;
    for (size_t last = first; last < sql.tokens.size(); ++last) {
      key += RelationKey(sql.Text(last));
      const auto found = relations.lower_bound(key);
      if (found == relations.end() || !found->first.starts_with(key)) break;
      // After a comma, a path is a table only if the next word could be its alias.
      if (found->first != key || (is_string && !follows_from &&
                                  (sql.Is(last + 1, "AS") || !AsColumnName(sql.Text(last + 1)) ||
                                   sql.Is(last + 1, "FROM"))))
        continue;
      edits.push_back({sql.tokens[first].begin, sql.tokens[last].end,
                       conversion.TableSql(found->second->table)});
      break;
    }
  }
  // dbt reads this comment to order its models, so it may hold a relation too.
  constexpr std::string_view kHint = "-- depends_on:";
  for (size_t at = text.find(kHint); at != kNoPosition; at = text.find(kHint, at + 1)) {
    const size_t begin = at + kHint.size();
    const size_t end = std::min(text.find('\n', begin), text.size());
    const auto found = relations.find(RelationKey(text.substr(begin, end - begin)));
    if (found != relations.end() && sql.text[at] == ' ')
      edits.push_back({begin, end, " " + found->second->table});
  }
  return Tidied(Edited(text, std::move(edits)));
}

// `--empty` and `--sample` put a filter around each input, which would silently lose rows here.
void RefuseSampledInputs(const Conversion& conversion, const Node& node, const std::string& sql) {
  for (const std::string& id : node.inputs) {
    const Node& input = *conversion.manifest.Find(id);
    const std::string start = fmt::format("(select * from {} where ", input.relation);
    for (const std::string& filter :
         {std::string("false limit 0)"), TextAt(input.config(), "event_time") + " >= '"}) {
      if (sql.find(start + filter) == kNoPosition || node.json.contains("test_metadata") ||
          TextAt(node.json, "raw_code").find(" where " + filter) != kNoPosition)
        continue;
      throw Error(ErrorKind::kInvalid, Location{node.file},
                  "the manifest's SQL reads only a part of each input, as with `--empty` or "
                  "`--sample`",
                  "run `dbt compile --full-refresh` in the dbt project");
    }
  }
}

// Returns the edits that leave only the arms of a full refresh.
std::vector<TextEdit> TakeBranches(Alignment& alignment, Query& query) {
  std::vector<TextEdit> edits;
  for (const Alignment::Branch& branch : alignment.branches) {
    query.filters.push_back(branch.incremental_text.value_or("?"));
    if (!branch.is_taken) continue;
    if (!branch.full_text) {
      alignment.frozen.asks_if_incremental = true;
    } else if (branch.begin == branch.end) {
      edits.push_back({branch.begin, branch.end, "\n" + *branch.full_text + "\n"});
    } else {
      const bool may_end_in_comment = branch.full_text->find("--") != kNoPosition;
      edits.push_back(
          {branch.begin, branch.end, *branch.full_text + (may_end_in_comment ? "\n" : "")});
    }
  }
  if (alignment.frozen.asks_if_incremental) query.filters.emplace_back("?");
  return edits;
}

void ReportUnknownFunctions(Conversion& conversion, const Node& node, const std::string& sql) {
  try {
    for (const engine::FunctionCall& call :
         engine::ParseUnresolved(sql, conversion.engine.engine(), conversion.engine.cancel())
             .calls) {
      if (conversion.functions.contains(call.name)) continue;
      conversion.report.NeedsPerson(node.file,
                                    fmt::format("DuckDB has no function `{}`. Rewrite the call, or "
                                                "define it under `macros/`.",
                                                call.name));
    }
  } catch (const Error&) {
    conversion.engine.cancel().Check();  // Validation reports SQL that doesn't parse.
  }
}

// A variable's decimal type is wider than a literal's, which only a contract would notice.
bool HaveSameShape(Columns with_values, Columns with_variables, bool is_exact) {
  for (Columns* columns : {&with_values, &with_variables}) {
    for (engine::Column& column : *columns) column.type.precision *= is_exact ? 1 : 0;
  }
  return with_values == with_variables;
}

}  // namespace

Query RecoverQuery(Conversion& conversion, const Node& node) {
  const std::string compiled = WithoutEphemeralCtes(TextAt(node.json, "compiled_code"));
  RefuseSampledInputs(conversion, node, compiled);
  std::vector<std::string> relations = {node.relation};
  for (const std::string& id : node.inputs)
    relations.push_back(conversion.manifest.Find(id)->relation);
  Alignment alignment =
      Align(TextAt(node.json, "raw_code"), compiled, relations, conversion.macros);
  Query query;
  std::vector<TextEdit> edits = TakeBranches(alignment, query);
  if (alignment.frozen.asks_if_incremental &&
      TextAt(node.config(), "materialized") == "incremental") {
    conversion.report.NeedsPerson(
        node.file,
        "`is_incremental()` is used in a way that can't be undone, so the SQL may be that of a "
        "later "
        "run. Import again after `dbt compile --full-refresh`, or check it.");
  }
  for (const auto& [text, offset] : alignment.comments) {
    const size_t line = StartOfLine(compiled, offset);
    const std::string indent =
        compiled.substr(line, compiled.find_first_not_of(" \t", line) - line);
    std::string comment;
    for (const std::string& each : Split(ReplaceAll(text, "\r", ""), '\n'))
      comment += fmt::format("{}-- {}\n", indent, Trim(each));
    edits.push_back({line, line, std::move(comment)});
  }
  query.sql = WithPlainNames(conversion, Edited(compiled, edits));
  query.columns = conversion.engine.Describe(query.sql);
  if (!query.columns) ReportUnknownFunctions(conversion, node, query.sql);

  // A variable has one value in the project, so a use that had another stays frozen.
  std::map<std::string, std::string> variables = conversion.variables;
  std::vector<TextEdit> with_literals = edits;
  std::set<std::string> names;
  const TokenizedSql tokens = TokensOf(compiled);
  for (const Alignment::Value& value : alignment.values) {
    const std::optional<VariableUse> use = UseOf(tokens, value);
    if (!use || variables.try_emplace(use->name, use->yaml).first->second != use->yaml) {
      alignment.frozen.variables.insert(value.variable);
      continue;
    }
    names.insert(value.variable);
    edits.push_back(use->edit);
    with_literals.emplace_back(use->edit).text =
        ReplaceAll(use->edit.text, "$" + use->name, LiteralOf(use->yaml));
  }
  std::optional<Columns> columns;
  if (query.columns && !names.empty())
    columns =
        conversion.engine.Describe(WithPlainNames(conversion, Edited(compiled, with_literals)));
  const bool has_contract = At(At(node.config(), "contract"), "enforced") == true;
  if (!query.columns || (columns && HaveSameShape(*query.columns, *columns, has_contract))) {
    query.sql = WithPlainNames(conversion, Edited(compiled, edits));
    query.variables = std::move(names);
    conversion.variables = std::move(variables);
  } else {
    alignment.frozen.variables.merge(names);
  }
  query.frozen_variables = alignment.frozen.variables;
  alignment.frozen.AddTo(conversion.report, node.file);
  return query;
}

void FitForTable(Conversion& conversion, const Node& node, Query& query) {
  if (!query.columns) return;
  std::vector<std::string> names;
  std::set<std::string> seen;
  bool repeats = false;
  for (engine::Column& column : *query.columns) {
    // DuckDB numbers a repeated name in the same way when dbt stores it.
    const std::string name = column.name;
    for (int number = 1; !seen.insert(FoldColumn(column.name)).second; ++number)
      column.name = fmt::format("{}_{}", name, number);
    names.push_back(conversion.NameSql(column.name));
    if (column.name == name) continue;
    repeats = true;
    conversion.report.Changed(
        node.file, fmt::format("A repeated `{}` is now named `{}`, as in dbt.", name, column.name));
  }
  if (repeats)
    query.sql = Wrapped("SELECT * FROM", query.sql, fmt::format(" result({})", Join(names, ", ")));
  if (const std::string kind = TextAt(node.config(), "materialized");
      kind == "view" || kind == "ephemeral")
    return;
  for (engine::Column& column : *query.columns) {
    if (column.type.name != "NULL") continue;
    std::string type = TextAt(At(At(node.json, "columns"), column.name), "data_type");
    if (type.empty() || !conversion.TableTypeOf(type)) type = "INTEGER";
    column.type = conversion.engine.Describe("SELECT NULL::" + type).value().at(0).type;
    const TokenizedSql sql = TokensOf(query.sql);
    std::vector<TextEdit> casts;
    for (size_t i = 1; i + 2 < sql.tokens.size(); ++i) {
      if (sql.Is(i, "NULL") && sql.Is(i + 1, "AS") && sql.Name(i + 2) == column.name)
        casts.push_back({sql.tokens[i].end, sql.tokens[i].end, "::" + type});
    }
    // A query that has CTEs or subqueries may use the NULL as another type on the way.
    size_t selects = 0;
    for (size_t i = 0; i < sql.tokens.size(); ++i) selects += sql.Is(i, "SELECT") ? 1 : 0;
    const std::string name = conversion.NameSql(column.name);
    query.sql = casts.size() == 1 && selects == 1
                    ? Edited(query.sql, casts)
                    : Wrapped(fmt::format("SELECT * REPLACE ({0}::{1} AS {0}) FROM", name, type),
                              query.sql);
    conversion.report.Changed(
        node.file, fmt::format("`{}` was an untyped NULL, and is now {}.", column.name, type));
  }
}

}  // namespace lakana::dbt
