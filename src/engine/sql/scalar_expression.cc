#include "engine/sql/scalar_expression.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/sql/allow_list.h"
#include "engine/sql/with_clause.h"

namespace lakana::engine {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kPrefix = "SELECT (";
constexpr int kMaxExpressionDepth = 1000;

// Functions, and words that stand for one, whose value doesn't follow from their arguments.
bool Varies(std::string_view name) {
  static const std::set<std::string_view> kNames = {
      // The clock.
      "ago", "current_date", "current_localtime", "current_localtimestamp", "current_time",
      "current_timestamp", "get_current_time", "get_current_timestamp", "localtime",
      "localtimestamp", "now", "pg_conf_load_time", "pg_postmaster_start_time", "today",
      "transaction_timestamp",
      // Randomness.
      "gen_random_uuid", "random", "uuid", "uuidv4", "uuidv7",
      // The engine.
      "current_catalog", "current_database", "current_role", "current_schema", "current_schemas",
      "error", "in_search_path", "session_user", "user", "vector_type", "version"};
  return kNames.contains(name);
}

class Reader {
 public:
  Reader(const TokenizedSql& sql, const std::vector<iceberg::Field>& fields)
      : sql_(sql), fields_(fields) {}

  void Walk(const Json& node, int depth = 0) {
    if (depth > kMaxExpressionDepth)
      throw QueryError(std::nullopt, "the expression nests too deeply",
                       "for many values, use `IN (...)`; or split it among several policies");
    if (node.is_object() && node.contains("class")) Note(node);
    if (!node.is_structured()) return;
    for (const Json& child : node) Walk(child, depth + 1);
  }

  ScalarExpression Finish() const {
    ScalarExpression expression;
    size_t copied = kPrefix.size();
    const auto copy_to = [&](size_t end) {
      expression.parts.push_back(
          {ExpressionPart::Kind::kSql, sql_.text.substr(copied, end - copied)});
    };
    for (const auto& [first, gap] : gaps_) {
      copy_to(sql_.tokens[first].begin);
      std::ranges::copy(gap.parts, std::back_inserter(expression.parts));
      copied = sql_.tokens[gap.last].end;
    }
    copy_to(sql_.tokens.back().begin);
    for (const auto& [id, use] : uses_) expression.uses.push_back(use);
    return expression;
  }

 private:
  struct Gap {
    size_t last;
    std::vector<ExpressionPart> parts;
  };

  void Note(const Json& node) {
    static const std::map<std::string, std::string_view> kRefused = {
        {"SUBQUERY", "a subquery"},
        {"WINDOW", "a window function"},
        {"STAR", "`*` or COLUMNS"},
        {"PARAMETER", "a parameter or a variable"},
        {"POSITIONAL_REFERENCE", "a column's position"}};
    const std::string kind = node.at("class");
    if (const auto refused = kRefused.find(kind); refused != kRefused.end()) {
      throw QueryError(OffsetOf(node), fmt::format("a policy may not hold {}", refused->second),
                       "use the row's columns by name, `current_user()` and `has_group('g')`");
    }
    CheckNode(sql_, node);
    if (kind == "FUNCTION") NoteFunction(node);
    if (kind != "COLUMN_REF") return;
    const Names names = node.at("column_names");
    if (NoteColumn(node, names)) return;
    const std::string word = AsciiLower(names.front());
    if (word == "current_user")
      gaps_[TokenOf(node, word)] = {TokenOf(node, word), {{ExpressionPart::Kind::kUser}}};
    if (Varies(word)) RefuseVarying(node, word);
  }

  void NoteFunction(const Json& node) {
    const std::string name = AsciiLower(node.value("function_name", ""));
    Names receiver = node.at("qualified_name").value("path", Names());  // `email.lower()`
    if (!receiver.empty()) receiver.pop_back();
    const bool is_method = !receiver.empty() && NoteColumn(node, receiver);
    const size_t arguments = node.value("arguments", Json::array()).size();
    if (Varies(name) || (name == "age" && arguments + (is_method ? 1 : 0) < 2))
      RefuseVarying(node, name);
    if (name != "current_user" && name != "has_group") return;

    const size_t token = TokenOf(node, name);
    if (!sql_.Is(token + 1, "(") || arguments != (name == "has_group" ? 1 : 0)) RefuseForm(node);
    const size_t closing = FindClosing(sql_, token + 1);
    if (name == "current_user") {
      gaps_[token] = {closing, {{ExpressionPart::Kind::kUser}}};
    } else if (closing == token + 3 && sql_.Text(token + 2).starts_with('\'')) {
      gaps_[token] = {closing, {{ExpressionPart::Kind::kHasGroup, sql_.Name(token + 2)}}};
    } else {
      gaps_[token] = {token,
                      {{ExpressionPart::Kind::kSql, "list_contains("},
                       {ExpressionPart::Kind::kGroups},
                       {ExpressionPart::Kind::kSql, ", lower"}}};
      gaps_[closing] = {closing, {{ExpressionPart::Kind::kSql, "))"}}};
    }
  }

  // False if `names` starts with no column of the table.
  bool NoteColumn(const Json& node, const Names& names) {
    const iceberg::Field* field = iceberg::FindField(fields_, names.front());
    if (field == nullptr) return false;
    const std::string& column = field->name;
    const size_t token = TokenOf(node, names.front());
    gaps_[token] = {token, {{ExpressionPart::Kind::kColumn, "", field->id}}};
    uses_[field->id] = {field->id, column};
    for (size_t i = 1; i < names.size() && field->type.id == iceberg::TypeId::kStruct; ++i) {
      const iceberg::Field* member = iceberg::FindField(field->type.fields, names[i]);
      if (member == nullptr) break;
      field = member;
      uses_[field->id] = {field->id, column, field->name};
    }
    NoteMembers(*field, column);
    return true;
  }

  void NoteMembers(const iceberg::Field& field, const std::string& column) {
    for (const iceberg::Field& member : field.type.fields) {
      uses_[member.id] = {member.id, column, member.name};
      NoteMembers(member, column);
    }
  }

  // The token that spells `name`, with which `node` starts.
  size_t TokenOf(const Json& node, const std::string& name) const {
    const size_t token = sql_.IndexAt(OffsetOf(node).value_or(sql_.text.size()));
    if (FoldColumn(sql_.Name(token)) == FoldColumn(name)) return token;
    throw QueryError(OffsetOf(node), fmt::format("`{}` can't be written this way here", name),
                     "write it alone, without a qualifier");
  }

  [[noreturn]] static void RefuseForm(const Json& node) {
    throw QueryError(OffsetOf(node), "these are called as `current_user()` and `has_group('g')`");
  }

  [[noreturn]] static void RefuseVarying(const Json& node, const std::string& name) {
    throw QueryError(OffsetOf(node),
                     fmt::format("a policy must be deterministic, and `{}` is not", name),
                     "use the row's columns, constants, `current_user()` and `has_group('g')`");
  }

  const TokenizedSql& sql_;
  const std::vector<iceberg::Field>& fields_;
  std::map<size_t, Gap> gaps_;  // By first token.
  std::map<int, UsedField> uses_;
};

// Returns the text without comments. Parentheses must pair up, so that the text can't escape from
// those that we put around it.
std::string CleanText(std::string_view text) {
  CheckLength(text);
  const size_t bad = std::min(FindInvalidUtf8(text).value_or(text.size()), text.find('\0'));
  if (bad < text.size()) throw QueryError(bad, "the expression is not UTF-8 text");
  const TokenizedSql sql = Tokenize(text);
  if (sql.tokens.empty()) throw QueryError(std::nullopt, "the expression is empty");
  if (sql.Is(0, "WHERE")) throw QueryError(0, "write the condition without WHERE");
  int depth = 0;
  for (size_t i = 0; i < sql.tokens.size(); ++i) {
    if (sql.Is(i, "(")) ++depth;
    if (sql.Is(i, ";") || (sql.Is(i, ")") && --depth < 0)) {
      throw QueryError(sql.tokens[i].begin,
                       fmt::format("this `{}` has no place in an expression", sql.Text(i)));
    }
  }
  if (depth > 0) throw QueryError(sql.tokens.back().begin, "a bracket is never closed");
  return sql.text;
}

}  // namespace

ScalarExpression ParseScalarExpression(std::string_view text,
                                       const std::vector<iceberg::Field>& fields, Engine& engine,
                                       const Cancellation& cancel) {
  const std::string statement = fmt::format("{}{})", kPrefix, CleanText(text));
  try {
    const TokenizedSql sql = Tokenize(statement);
    CheckTokens(sql);
    const Json tree = engine.SyntaxTree(sql.text, cancel);
    if (tree.value("error", true)) throw ExplainParseFailure(sql, tree);
    Reader reader(sql, fields);
    reader.Walk(tree.at("statements"));
    return reader.Finish();
  } catch (Error& error) {
    if (error.offset) *error.offset -= std::min(*error.offset, kPrefix.size());
    throw;
  }
}

}  // namespace lakana::engine
