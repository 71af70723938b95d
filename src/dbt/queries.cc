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

// Returns the text that `dbt_project.yml` gives a variable in the node's package.
std::optional<std::string> DeclaredValue(const Manifest& manifest, const Node& node,
                                         const std::string& variable) {
  const auto entry = [](const YamlNode& map, const std::string& key) {
    const auto found = std::ranges::find(map.items, key, &YamlNode::key);
    return map.kind != YamlNode::Kind::kMap || found == map.items.end() ? YamlNode() : *found;
  };
  try {
    const std::string file = "dbt_project.yml";
    const YamlNode all = entry(ParseYaml({file, ReadFile(manifest.folder() / file)}), "vars");
    for (const YamlNode& scope : {entry(all, TextAt(node.json, "package_name")), all}) {
      if (const YamlNode value = entry(scope, variable); value.kind == YamlNode::Kind::kScalar)
        return value.scalar;
    }
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kInvalid) throw;  // dbt reads more of YAML, such as anchors.
  }
  return std::nullopt;
}

Filter FilterOf(const Manifest& manifest, const Node& node, const Alignment::Branch& branch,
                const std::string& compiled) {
  if (!branch.incremental_text) return {};
  Filter filter{*branch.incremental_text, *branch.incremental_text, {}};
  for (const auto& [variable, fallback] : branch.variables) {
    filter.variables.insert(variable);
    // A full refresh doesn't compile the arm, so the manifest lacks the value.
    const std::string value = DeclaredValue(manifest, node, variable).value_or(fallback);
    if (!value.empty()) filter.text = ReplaceAll(filter.text, PlaceholderOf(variable), value);
  }
  if (branch.is_taken && !filter.variables.empty()) {
    filter.text = ReplaceAll(compiled.substr(branch.begin, branch.end - branch.begin),
                             node.relation, kOwnTable);
  }
  return filter;
}

// Whether an arm is only there to keep the SQL valid.
bool KeepsEveryRow(const std::string& arm) {
  static const std::set<std::string> kAlways = {"",         "true",    "1=1",   "wheretrue",
                                                "where1=1", "andtrue", "and1=1"};
  return kAlways.contains(AsciiLower(RelationKey(OnOneLine(arm))));
}

// Sets the query's filters, and the SQL that has them.
void RecordFilters(const Conversion& conversion, const Node& node, const Alignment& alignment,
                   const std::string& compiled, Query& query) {
  std::vector<TextEdit> edits;
  for (const Alignment::Branch& branch : alignment.branches) {
    query.filters.push_back(FilterOf(conversion.manifest, node, branch, compiled));
    if (!branch.full_text || !KeepsEveryRow(*branch.full_text)) query.has_first_run_code = true;
    // The parentheses keep the code after a condition from becoming a part of it.
    const TokenizedSql arm = TokensOf(query.filters.back().text);
    if (arm.tokens.empty() || !branch.is_placed) continue;
    edits.push_back({branch.begin, branch.end,
                     fmt::format("\n{} ({})\n", arm.Text(0), arm.text.substr(arm.tokens[0].end))});
  }
  if (!edits.empty() && edits.size() == alignment.branches.size())
    query.later_sql = WithPlainNames(conversion, Edited(compiled, edits));
}

// Returns the edits that leave only the arms of a full refresh.
std::vector<TextEdit> TakeBranches(Alignment& alignment, Query& query) {
  std::vector<TextEdit> edits;
  for (const Alignment::Branch& branch : alignment.branches) {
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
  if (alignment.frozen.asks_if_incremental) query.filters.emplace_back();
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

// Names each variable in place of its value where that changes none of the query's columns, and
// returns the other values. `edits` are those that made the query's SQL.
std::vector<Alignment::Value> RestoreVariables(Conversion& conversion, const Node& node,
                                               const std::string& compiled,
                                               const std::vector<Alignment::Value>& values,
                                               std::vector<TextEdit> edits, Query& query) {
  const bool has_contract = At(At(node.config(), "contract"), "enforced") == true;
  const TokenizedSql tokens = TokensOf(compiled);
  std::vector<TextEdit> with_literals = edits;
  const auto literal_of = [](const VariableUse& use) {
    return TextEdit{use.edit.begin, use.edit.end,
                    ReplaceAll(use.edit.text, "$" + use.name, LiteralOf(use.yaml))};
  };
  const auto keeps_shape = [&](const std::vector<TextEdit>& tried) {
    if (!query.columns) return true;
    const auto columns =
        conversion.engine.Describe(WithPlainNames(conversion, Edited(compiled, tried)));
    return columns && HaveSameShape(*query.columns, *columns, has_contract);
  };
  // Some uses bind only together, such as one in the columns and its twin in GROUP BY.
  std::vector<TextEdit> all = edits;
  for (const Alignment::Value& value : values) {
    if (const auto use = UseOf(tokens, value)) all.push_back(literal_of(*use));
  }
  const auto has_other_value = [&](const VariableUse& use) {
    const auto found = conversion.variables.find(use.name);
    return found != conversion.variables.end() && found->second != use.yaml;
  };
  const bool all_fit = all.size() == edits.size() || keeps_shape(all);
  std::vector<Alignment::Value> frozen;
  for (const Alignment::Value& value : values) {
    const std::optional<VariableUse> use = UseOf(tokens, value);
    // A variable has one value in the project, so a use that had another stays frozen.
    if (!use || has_other_value(*use)) {
      frozen.push_back(value);
      continue;
    }
    with_literals.push_back(literal_of(*use));
    if (!all_fit && !keeps_shape(with_literals)) {
      with_literals.pop_back();
      frozen.push_back(value);
      continue;
    }
    edits.push_back(use->edit);
    conversion.variables.emplace(use->name, use->yaml);
    query.variables.insert(value.variable);
  }
  query.sql = WithPlainNames(conversion, Edited(compiled, edits));
  return frozen;
}

// Returns the value with a few tokens on each side.
std::string SurroundingsOf(const std::string& compiled, const Alignment::Value& value) {
  const TokenizedSql sql = TokensOf(compiled);
  if (sql.tokens.empty()) return "";
  const size_t at = std::min(sql.IndexAt(value.begin), sql.tokens.size() - 1);
  const size_t begin = sql.tokens[at - std::min<size_t>(at, 4)].begin;
  const size_t end = sql.tokens[std::min(sql.IndexAt(value.end), sql.tokens.size() - 1)].end;
  return OnOneLine(compiled.substr(begin, end - begin));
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
  RecordFilters(conversion, node, alignment, compiled, query);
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

  for (const Alignment::Value& value :
       RestoreVariables(conversion, node, compiled, alignment.values, edits, query)) {
    query.frozen_variables.insert(value.variable);
    if (!query.variables.contains(value.variable)) {
      alignment.frozen.variables.insert(value.variable);
      continue;
    }
    conversion.report.NeedsPerson(node.file,
                                  fmt::format("The variable `{}` is frozen in `{}`, since it isn't "
                                              "a plain value there. Its other uses follow it.",
                                              value.variable, SurroundingsOf(compiled, value)));
  }
  query.frozen_variables.insert(alignment.frozen.variables.begin(),
                                alignment.frozen.variables.end());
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
