#include "pgwire/sql/dialect.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/macros/macro_registry.h"
#include "engine/sql/quote.h"
#include "pgwire/protocol/sql_error.h"
#include "pgwire/sql/functions.h"
#include "pgwire/sql/nested_tokens.h"
#include "pgwire/sql/row_comparisons.h"
#include "pgwire/sql/strings.h"
#include "pgwire/values/parameters.h"
#include "pgwire/values/types.h"

namespace lakana::pgwire {
namespace {

using engine::QuoteText;

// In PostgreSQL, a sum of BIGINTs is a numeric, so dividing it keeps the fraction.
constexpr std::string_view kSummandMacro =
    "CREATE MACRO summand(x SMALLINT) AS x, (x INTEGER) AS x, "
    "(x BIGINT) AS CAST(x AS DECIMAL(19,0)), (x HUGEINT) AS CAST(x AS DECIMAL(38,0)), "
    "(x) AS x";
// A difference of dates is an INTEGER there, though a BIGINT in the engine.
constexpr std::string_view kDaysMacro =
    "CREATE MACRO days(x DATE, difference) AS CAST(difference AS INTEGER), "
    "(x, difference) AS difference";
// The engine would round the '3.749' of `price > '3.749'` to the column's type.
constexpr std::string_view kComparandMacro =
    "CREATE MACRO comparand(x VARCHAR, quoted, bare) AS quoted, (x, quoted, bare) AS bare";

// A value that no operator splits: a name, a literal, a call or a group, with its casts.
struct Operand {
  TracedSql sql;
  size_t end = 0;    // The token after it.
  std::string name;  // What PostgreSQL calls a column of it, or "".
  bool is_column = false;
  bool is_named_by_type = false;
};

struct TypeName {
  TokenRange range;
  std::string name;  // Its first word, in lower case.
  TokenRange arguments;
  bool is_array = false;
};

class Translator {
 public:
  Translator(const std::string& sql, const SessionFacts& session, engine::MacroRegistry& macros,
             Purpose purpose)
      : sql_(sql), session_(session), macros_(macros), purpose_(purpose) {
    for (size_t i = 0; i < sql_.tokens.size(); ++i) {
      if (sql_.Text(i).starts_with('"') && !sql_.Is(i + 1, ".")) aliases_.insert(sql_.Name(i));
      if (sql_.Is(i, "BY") && sql_.Is(i + 1, "NAME")) names_columns_ = false;
    }
  }

  Translation Run() && {
    result_.sql = Rewrite(all_);
    result_.divides = has_division_;
    return std::move(result_);
  }

 private:
  size_t Origin(size_t token) const { return sql_.tokens[token].begin; }
  TracedSql Own(std::string_view text, size_t token) const { return {text, Origin(token)}; }
  TracedSql Copy(TokenRange range) const {
    return TracedSql::Copy(sql_.text, Origin(range.begin), sql_.tokens[range.end - 1].end);
  }
  TracedSql SpaceBefore(size_t token) const {
    return TracedSql::Copy(sql_.text, sql_.tokens[token - 1].end, Origin(token));
  }
  TracedSql Fill(std::string_view pattern, const std::vector<TracedSql>& arguments,
                 size_t token) const {
    return TracedSql::Fill(pattern, arguments, Origin(token));
  }
  std::string Lower(size_t token) const { return AsciiLower(sql_.Name(token)); }
  size_t AfterCatalog(size_t token) const {
    return sql_.Is(token + 1, ".") && Lower(token) == "pg_catalog" ? token + 2 : token;
  }

  TracedSql Rewrite(TokenRange range) {
    TracedSql out;
    for (size_t at = range.begin; at < range.end;) {
      if (at > range.begin) out += SpaceBefore(at);
      at = RewriteNext({at, range.end}, out);
    }
    return out;
  }

  // Appends what starts the range, and returns the token after that.
  size_t RewriteNext(TokenRange range, TracedSql& out) {
    const size_t at = range.begin;
    if (sql_.Is(at, "SELECT") && !sql_.Is(at - 1, "AS")) return RewriteSelectList(range, out);
    if (sql_.IsKeyword(at, {"LIKE", "ILIKE"})) return RewriteLike(range, out);
    if (sql_.Is(at, "SIMILAR") && sql_.Is(at + 1, "TO")) return RewriteSimilar(at, out);
    if (const size_t end = RewriteMembership(at, out); end > at) return end;
    if (sql_.IsAny(at, {"ANY", "ALL", "SOME"}) && sql_.IsAny(at - 1, {"=", "<", ">"}) &&
        sql_.OpensGroup(at + 1)) {
      out += Quantified(at);
      return sql_.Skip(at + 1);
    }
    if (sql_.Is(at, "OPERATOR") && sql_.OpensGroup(at + 1)) {
      const TokenRange inside = sql_.Inside(at + 1);
      out += Rewrite({AfterCatalog(inside.begin), inside.end});
      return sql_.Skip(at + 1);
    }
    if (std::optional<Operand> operand = ReadOperand(range)) {
      out += operand->sql;
      return operand->end;
    }
    // The engine's `//` divides integers as integers, and other numbers as `/` does.
    const bool divides = sql_.Is(at, "/") && !sql_.Is(at - 1, "/") && !sql_.Is(at + 1, "/");
    out += divides ? Own(" // ", at) : Copy({at, at + 1});
    if (at > 0 && sql_.IsKeyword(at, {"DESC"}) && !sql_.Is(at + 1, "NULLS"))
      out += Own(" NULLS FIRST", at);
    return at + 1;
  }

  bool EndsSelectItem(size_t at) const {
    if (sql_.Is(at, "FROM")) return !sql_.IsAny(at - 1, {"DISTINCT", "AS", "."});
    if (sql_.Is(at, "GROUP") && sql_.Is(at - 1, "WITHIN")) return false;
    if (sql_.Is(at, "EXCEPT") && sql_.Is(at - 1, "*")) return false;
    return sql_.Is(at, ",") ||
           sql_.IsKeyword(
               at, {"WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT", "OFFSET",
                    "FETCH", "UNION", "EXCEPT", "INTERSECT", "FOR", "USING", "SELECT", "INTO"});
  }

  size_t RewriteSelectList(TokenRange range, TracedSql& out) {
    size_t at = range.begin + 1;
    if (sql_.IsAny(at, {"DISTINCT", "ALL"})) ++at;
    if (sql_.Is(at, "ON") && sql_.OpensGroup(at + 1)) at = sql_.Skip(at + 1);
    at = std::min(at, range.end);
    out += Copy({range.begin, range.begin + 1});
    out += Fill(" @1", {Rewrite({range.begin + 1, at})}, range.begin);
    std::string name;
    while (true) {
      TokenRange item{at, at};
      while (item.end < range.end && !EndsSelectItem(item.end)) item.end = sql_.Skip(item.end);
      if (item.empty()) break;
      out += Own(" ", at);
      name = RewriteSelectItem(item, out);
      out += Own(" ", item.end - 1);
      at = item.end;
      if (at == range.end || !sql_.Is(at, ",")) break;
      out += Copy({at, at + 1});
      ++at;
    }
    last_item_name_ = name;
    return at;
  }

  bool MayBeSeveralColumns(TokenRange item) const {
    const size_t star = sql_.Find(item, {"*"});
    return (star < item.end && (star == item.begin || sql_.Is(star - 1, "."))) ||
           sql_.IsAny(item.begin, {"UNNEST", "#"}) || sql_.Holds(item, {"COLUMNS"});
  }

  // It is false where it can't be told, as in `a IS NULL`.
  bool LacksAlias(TokenRange item) const {
    size_t last = item.end - 1;
    if (sql_.Is(last - 1, "AS") || (sql_.Is(item.begin + 1, ":") && !sql_.IsCast(item.begin + 1)))
      return false;
    if (!sql_.IsName(last) || sql_.NumberEnd(last) > last) return true;
    while (last > item.begin + 1 && sql_.Is(last - 1, ".")) last -= 2;
    return last > item.begin && sql_.tokens[last - 1].kind == engine::Token::Kind::kSymbol &&
           !sql_.IsAny(last - 1, {")", "]", "}"});
  }

  // asyncpg can't learn an array's type unless these columns have exactly PostgreSQL's types.
  void NoteCatalogType(TokenRange value, const std::string& alias) {
    if (value.end <= value.begin + 3 && sql_.IsAny(value.end - 1, {"TYPDELIM", "TYPTYPE"}))
      result_.catalog_types[alias] = kCharOid;
    if (sql_.Holds(value, {"ARRAY_AGG"}) && sql_.Holds(value, {"ATTTYPID"}))
      result_.catalog_types[alias] = kOidArrayOid;
  }

  // Gives the column the name that PostgreSQL would, and returns that.
  std::string RewriteSelectItem(TokenRange item, TracedSql& out) {
    const size_t last = item.end - 1;
    const bool has_alias = last > item.begin + 1 && sql_.Is(last - 1, "AS") && sql_.IsName(last);
    const TokenRange value{item.begin, has_alias ? last - 1 : item.end};
    const std::optional<Operand> first = ReadOperand(value);
    const bool is_whole = first && first->end == value.end;
    const size_t call = AfterCatalog(value.begin);
    if (!first) {
      out += Rewrite(value);
    } else if (is_whole && sql_.Is(call, "GENERATE_SERIES") && sql_.Is(call + 1, "(") &&
               sql_.Skip(call + 1) == value.end) {
      out += Fill("unnest(@1)", {first->sql}, call);  // The engine's gives one list.
    } else {
      out += first->sql;
      if (!is_whole) (out += SpaceBefore(first->end)) += Rewrite({first->end, value.end});
    }
    std::string name = is_whole && !first->name.empty() ? first->name : "?column?";
    if (has_alias) {
      name = sql_.Text(last).starts_with('"') ? sql_.Name(last) : Lower(last);
      if (reads_types_) NoteCatalogType(value, name);
    } else if (!names_columns_ || MayBeSeveralColumns(item) ||
               (is_whole ? first->is_column : !LacksAlias(item))) {
      return name;
    }
    out += Own(" AS " + engine::QuoteName(name), last);
    return name;
  }

  // In PostgreSQL, a backslash escapes by default.
  size_t RewriteLike(TokenRange range, TracedSql& out) {
    out += Copy({range.begin, range.begin + 1});
    size_t end = range.begin + 1;
    for (size_t at = end; const std::optional<Operand> part = ReadOperand({at, range.end});) {
      out += Fill(at == end ? " @1" : " || @1", {part->sql}, at);
      end = part->end;
      if (!sql_.Is(end, "|") || !sql_.Is(end + 1, "|")) break;
      at = end + 2;
    }
    const auto literal = sql_.Literal({range.begin + 1, end});
    const bool may_escape =
        end > range.begin + 1 && (!literal || literal->find('\\') != kNoPosition);
    if (may_escape && !sql_.Is(end, "ESCAPE")) out += Own(" ESCAPE '\\' ", end - 1);
    return end;
  }

  size_t RewriteSimilar(size_t at, TracedSql& out) const {
    const auto pattern = at + 2 < all_.end ? sql_.Literal({at + 2, at + 3}) : std::nullopt;
    if (!pattern || sql_.IsAny(at + 3, {"|", "ESCAPE"})) {
      Error error = SqlError(sqlstate::kFeatureNotSupported,
                             "SIMILAR TO takes only a plain string here", "use LIKE or `~`");
      error.offset = Origin(at);
      throw std::move(error);
    }
    out += Own("SIMILAR TO " + QuoteText(RegexOfSimilar(*pattern)), at);
    return at + 3;
  }

  TracedSql ElementsOf(const std::string& array, size_t token, TokenRange peer) {
    TracedSql items;
    for (const auto& element : ReadArrayLiteral(array)) {
      if (!items.text().empty()) items += Own(", ", token);
      items += element ? StringBeside(*element, token, peer) : Own("NULL", token);
    }
    return items;
  }

  // Turns `= ANY('{1,2}')` and `<> ALL('{1,2}')` into IN, where each string takes the type of what
  // it is compared with. Returns the token after that, or `at` if neither starts there.
  size_t RewriteMembership(size_t at, TracedSql& out) {
    const bool is_in = sql_.Is(at, "=") && sql_.IsAny(at + 1, {"ANY", "SOME"}) &&
                       !sql_.IsAny(at - 1, {"<", ">", "!"});
    const bool is_not_in = sql_.IsAny(at, {"<", "!"}) &&
                           sql_.Is(at + 1, sql_.Is(at, "<") ? ">" : "=") && sql_.Is(at + 2, "ALL");
    const size_t open = at + (is_in ? 2 : 3);
    if ((!is_in && !is_not_in) || !sql_.OpensGroup(open)) return at;
    const auto array = sql_.Literal(sql_.Inside(open));
    if (!array) return at;
    TracedSql items = ElementsOf(*array, open + 1, SideBefore(sql_, at));
    if (items.text().empty()) items = Own("SELECT NULL WHERE false", open);
    out += Fill(is_in ? " IN (@1)" : " NOT IN (@1)", {items}, at);
    return sql_.Skip(open);
  }

  TracedSql Quantified(size_t at) {
    const TokenRange inside = sql_.Inside(at + 1);
    const TracedSql word = Copy({at, at + 1});
    if (const auto array = sql_.Literal(inside)) {
      const size_t symbols = sql_.IsAny(at - 2, {"<", ">", "!"}) ? 2 : 1;
      const TokenRange peer = SideBefore(sql_, at - symbols);
      return Fill("@1([@2])", {word, ElementsOf(*array, inside.begin, peer)}, at);
    }
    const auto number = ParseInteger(sql_.Text(inside.begin + 1));
    if (inside.end == inside.begin + 2 && sql_.Is(inside.begin, "$") && number) {
      result_.arrays.insert(*number);
      if (purpose_ == Purpose::kInferTypes) return Rewrite(inside);
    }
    return Fill("@1(@2)", {word, Rewrite(inside)}, at);
  }

  std::optional<Operand> ReadOperand(TokenRange range) {
    if (range.empty()) return std::nullopt;
    std::optional<Operand> operand = ReadPrimary(range.begin);
    while (operand && operand->end < range.end && ReadSuffix(*operand, range)) {
    }
    if (operand && sql_.Is(operand->end, "|")) JoinArrays(*operand, range);
    return operand;
  }

  bool IsPlainlyArray(TokenRange value) const {
    return (sql_.Is(value.end - 2, "[") && sql_.Is(value.end - 1, "]")) ||
           (sql_.Is(value.begin, "ARRAY") && sql_.OpensGroup(value.begin + 1) &&
            sql_.Skip(value.begin + 1) == value.end);
  }

  // PostgreSQL's `||` skips an array that is NULL. The operand starts `range`.
  void JoinArrays(Operand& operand, TokenRange range) {
    bool is_array = IsPlainlyArray({range.begin, operand.end});
    while (sql_.Is(operand.end, "|") && sql_.Is(operand.end + 1, "|")) {
      const size_t at = operand.end + 2;
      const TokenRange right{at, std::min(OperandEnd(sql_, at), range.end)};
      is_array = is_array || IsPlainlyArray(right);
      if (!is_array || right.empty()) return;
      operand = {Fill("CASE WHEN coalesce(@1, @2) IS NOT NULL THEN list_concat(@1, @2) END",
                      {operand.sql, Rewrite(right)}, at),
                 right.end};
    }
  }

  std::string AddMacro(const std::string& name, std::string_view text) {
    result_.is_reusable = false;
    return macros_.Add({.name = name, .text = std::string(text)}, engine::Tokenize(text), {});
  }

  // Returns SQL that has the peer's type, and is never run.
  TracedSql TypeOf(TokenRange peer) {
    const bool was_in_peer = std::exchange(is_in_peer_, true);
    const std::string name = last_item_name_;
    TracedSql sql = Rewrite(peer);
    last_item_name_ = name;
    is_in_peer_ = was_in_peer;
    return sql;
  }

  // The engine can't choose a macro by an aggregate's type, but can by that of a lambda's argument.
  static std::string ThroughLambda(const std::string& call) {
    return "list_transform([@1], lambda __v: " + ReplaceAll(call, "@1", "__v") + ")[1]";
  }

  // Returns a string that the engine reads as PostgreSQL would for the type of `peer`.
  TracedSql StringBeside(const std::string& text, size_t at, TokenRange peer) {
    TracedSql quoted = Own(QuoteText(text), at);
    if (is_in_peer_ || !HasOwnType(sql_, peer)) return quoted;
    if (IsAmbiguousDate(text)) {
      return Fill(
          " cast_to_type(CASE WHEN regexp_matches(typeof(@1), '^(DATE|TIMESTAMP)') THEN error(@3) "
          "ELSE @2 END, @1)",
          {TypeOf(peer), quoted, Own(QuoteText(kAmbiguousDate), at)}, at);
    }
    const std::optional<std::string> number = FractionIn(text);
    if (!number) return quoted;
    std::string pattern = AddMacro("comparand", kComparandMacro) + "(@1, @2, @3)";
    if (sql_.Holds(peer, {"("})) pattern = "cast_to_type(@2, " + ThroughLambda(pattern) + ")";
    return Fill(" " + pattern, {TypeOf(peer), quoted, Own(*number, at)}, at);
  }

  bool IsRegex(size_t at) const {
    const size_t tilde = at - (sql_.Is(at - 1, "*") ? 2 : 1);
    if (sql_.Is(tilde, "~")) return !sql_.Is(tilde - 1, "~");
    const std::optional<Argument> argument = ArgumentOf(sql_, {at, at + 1});
    return argument && argument->position == 1 && argument->function.starts_with("regexp_");
  }

  TracedSql ReadString(size_t at) {
    const std::string text = sql_.Literal({at, at + 1}).value();
    if (text.find_first_of("\\[") != kNoPosition && IsRegex(at))
      return Own(" " + QuoteText(RegexForEngine(text).text), at);
    if (IsAmbiguousDate(text) || FractionIn(text)) {
      if (const auto peer = PeerOf(sql_, {at, at + 1})) return StringBeside(text, at, peer->range);
    }
    return sql_.Text(at).starts_with('\'') ? Copy({at, at + 1}) : Own(QuoteText(text), at);
  }

  TracedSql ReadPlaceholder(size_t number, size_t at) {
    TracedSql name = Own("($" + ParameterName(number) + ")", at);
    if (purpose_ == Purpose::kRun) return name;
    if (is_in_peer_) return Own("(NULL)", at);
    if (const auto argument = ArgumentOf(sql_, {at, at + 2})) {
      if (const auto type = ArgumentType(argument->function, argument->position))
        return Fill(fmt::format(" CAST(@1 AS {})", *type), {name}, at);
    }
    if ((sql_.Is(at + 2, "|") && sql_.Is(at + 3, "|")) ||
        (sql_.Is(at - 2, "|") && sql_.Is(at - 1, "|") && !sql_.IsCast(at + 2)))
      return Fill(" CAST(@1 AS VARCHAR)", {name}, at);
    const std::optional<Peer> peer = PeerOf(sql_, {at, at + 2});
    if (!peer || peer->relation == Relation::kCompared) return name;
    result_.relations.try_emplace(number, peer->relation);
    return Fill("(CASE WHEN (@1) = @2 THEN NULL END)", {TypeOf(peer->range), name}, at);
  }

  // Reads a literal such as `numeric '1.5'`, which is a cast.
  std::optional<Operand> ReadTypedLiteral(size_t at) {
    if (!sql_.IsAny(AfterCatalog(at),
                    {"BYTEA", "CHAR", "CHARACTER", "DATE", "DEC", "DECIMAL", "FLOAT", "JSONB",
                     "NUMERIC", "REGCLASS", "REGTYPE", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"})) {
      return std::nullopt;
    }
    const std::optional<TypeName> type = ReadType(at);
    if (!type || type->range.end >= all_.end) return std::nullopt;
    const TokenRange value{type->range.end, type->range.end + 1};
    if (!sql_.Literal(value)) return std::nullopt;
    Operand operand{ReadString(value.begin), value.end};
    Cast(operand, value, *type, value.end);
    operand.sql = Fill(" @1", {operand.sql}, at);
    return operand;
  }

  std::optional<Operand> ReadRows(size_t at) {
    auto rows = ReadRowComparison(sql_, at, [&](TokenRange field, TokenRange peer) {
      const std::optional<std::string> text = sql_.Literal(field);
      return text ? StringBeside(*text, field.begin, peer) : Rewrite(field);
    });
    if (!rows) return std::nullopt;
    return Operand{std::move(rows->sql), rows->end};
  }

  std::optional<Operand> ReadPrimary(size_t at) {
    if (auto rows = sql_.IsAny(at, {"(", "ROW"}) ? ReadRows(at) : std::nullopt) return rows;
    if (sql_.OpensGroup(at)) {
      Operand group{Group(at), sql_.Skip(at), sql_.Is(at, "CASE") ? "case" : ""};
      if (sql_.Is(at + 1, "SELECT") && last_item_name_ != "?column?") group.name = last_item_name_;
      if (sql_.Is(at, "(") && group.end == at + 3 && sql_.IsName(at + 1)) group.is_column = true;
      return group;
    }
    if (const size_t end = sql_.NumberEnd(at); end > at) return Operand{Copy({at, end}), end};
    if (sql_.tokens[at].kind == engine::Token::Kind::kString)
      return Operand{ReadString(at), at + 1};
    if (sql_.Is(at, "$") && sql_.IsName(at + 1)) {
      const auto number = ParseInteger(sql_.Text(at + 1));
      return Operand{number ? ReadPlaceholder(*number, at) : Copy({at, at + 2}), at + 2};
    }
    if (!sql_.IsName(at) || sql_.IsReserved(at)) return std::nullopt;
    if (std::optional<Operand> literal = ReadTypedLiteral(at)) return literal;
    TokenRange path{AfterCatalog(at), at + 1};
    while (sql_.Is(path.end, ".") && sql_.IsName(path.end + 1)) path.end += 2;
    if (path.empty()) path.begin = at;
    if (sql_.Is(at, "INFORMATION_SCHEMA") && sql_.Is(path.end, "(")) path.begin = path.end - 1;
    if (sql_.Is(path.end, "(") && sql_.OpensGroup(path.end)) return ReadCall(path);
    return ReadName(path);
  }

  TracedSql Group(size_t open) {
    const TokenRange inside = sql_.Inside(open);
    TracedSql out = Copy({open, open + 1});
    if (!inside.empty()) (out += SpaceBefore(inside.begin)) += Rewrite(inside);
    (out += SpaceBefore(inside.end)) += Copy({inside.end, inside.end + 1});
    return out;
  }

  Operand ReadName(TokenRange path) {
    const size_t last = path.end - 1;
    const bool is_one_word = path.begin == last && !sql_.Text(last).starts_with('"');
    if (is_one_word && sql_.Text(path.end).starts_with('\''))  // As in `TIME '12:00'`.
      return {Copy({last, last + 2}), last + 2, Lower(last)};
    const bool asks_session =
        is_one_word && (sql_.IsKeyword(last, {"CURRENT_USER", "SESSION_USER", "CURRENT_ROLE",
                                              "CURRENT_CATALOG", "CURRENT_SCHEMA"}) ||
                        (sql_.IsKeyword(last, {"USER"}) && !has_from_));
    if (asks_session) return {SessionCall(last).value(), path.end, Lower(last)};
    Operand name{{}, path.end, sql_.Name(last), true};
    for (size_t at = path.begin; at < last; at += 2) {
      // A nested namespace is one schema with a dot in its name.
      const std::string part = sql_.Name(at);
      const bool is_nested = part.find('.') != kNoPosition && !aliases_.contains(part);
      name.sql += is_nested ? Own(engine::QuoteTable(part) + ".", at) : Copy({at, at + 2});
    }
    name.sql += Copy({last, path.end});
    return name;
  }

  std::optional<TracedSql> SessionCall(size_t name) {
    const std::optional<std::string> value = SessionValue(Lower(name), session_);
    if (!value) return std::nullopt;
    result_.is_reusable = false;
    return Own("(" + *value + ")", name);
  }

  Operand ReadCall(TokenRange path) {
    const size_t name = path.end - 1;
    Operand call{{}, sql_.Skip(path.end), Lower(name)};
    const TokenRange inside = sql_.Inside(path.end);
    const bool is_function = path.begin == name && !sql_.Is(name - 1, "AS");
    if (is_function && call.name == "cast") {
      if (std::optional<Operand> cast = ReadCastCall(name, inside)) return std::move(*cast);
    }
    if (auto special = is_function ? RewriteCall(name, inside) : std::nullopt) {
      call.sql = std::move(*special);
    } else {
      (call.sql = Copy(path)) += Group(path.end);
    }
    while (sql_.IsAny(call.end, {"WITHIN", "FILTER", "OVER"})) {
      const size_t last = call.end + (sql_.Is(call.end, "WITHIN") ? 2 : 1);
      if (!sql_.OpensGroup(last) && !(sql_.Is(call.end, "OVER") && sql_.IsName(last))) break;
      call.sql += Fill(" @1 @2", {Copy({call.end, last}), ClauseOfCall(call, last)}, call.end);
      call.end = sql_.Skip(last);
    }
    if (is_function && (call.name == "generate_series" || call.name == "unnest"))
      NameColumnByAlias(call, name);
    return call;
  }

  // `last` is the group or the name that follows WITHIN GROUP, FILTER or OVER.
  TracedSql ClauseOfCall(const Operand& call, size_t last) {
    if (!sql_.OpensGroup(last)) return Copy({last, last + 1});
    if (call.name != "percentile_cont" || !sql_.Is(call.end, "WITHIN") || !sql_.Is(last + 2, "BY"))
      return Group(last);
    // The engine would cut a percentile of decimals to their scale.
    return Fill("(ORDER BY 1::DOUBLE * @1)", {Rewrite({last + 3, sql_.Inside(last).end})}, last);
  }

  bool StartsTable(size_t at) const {
    if (sql_.Is(at - 1, ".")) at -= 2;
    if (!sql_.Is(at - 1, ",")) return sql_.IsAny(at - 1, {"FROM", "JOIN", "LATERAL"});
    // The nearest clause before the comma, outside any group that has ended, decides.
    for (size_t before = at, depth = 0; before-- > 0;) {
      if (sql_.IsAny(before, {")", "]", "}"})) ++depth;
      if (sql_.IsAny(before, {"(", "[", "{"}) && depth-- == 0) return false;
      if (depth == 0 && sql_.IsKeyword(before, {"FROM", "SELECT", "BY"}))
        return sql_.Is(before, "FROM") && !sql_.Is(before - 1, "DISTINCT");
    }
    return false;
  }

  // After `FROM generate_series(1, 3) n`, PostgreSQL's `n` is the number. The engine's is a struct.
  void NameColumnByAlias(Operand& call, size_t name) const {
    const size_t alias = call.end + (sql_.Is(call.end, "AS") ? 1 : 0);
    if (!sql_.IsName(alias) || sql_.Is(alias + 1, "(") || !StartsTable(name)) return;
    if (sql_.IsReserved(alias) || EndsSelectItem(alias) ||
        sql_.IsAny(alias, {"ANTI", "ASOF", "CROSS", "FULL", "INNER", "LEFT", "NATURAL", "PIVOT",
                           "POSITIONAL", "RIGHT", "SEMI", "TABLESAMPLE", "UNPIVOT", "WITH"})) {
      return;
    }
    call.sql += Fill(" AS @1(@1)", {Copy({alias, alias + 1})}, alias);
    call.end = alias + 1;
  }

  std::optional<TracedSql> RewriteCall(size_t name, TokenRange inside) {
    const std::string function = Lower(name);
    if (auto value = SessionCall(name)) return value;
    if (function == "sum") return RewriteSum(name, inside);
    if (function == "json_build_object" || function == "json_build_array")
      return Fill(ReplaceAll(function, "_build", "") + "(@1)", {Rewrite(inside)}, name);
    const bool has_keywords = function == "extract" || function == "substring";
    const std::vector<TokenRange> ranges =
        has_keywords ? sql_.SplitAt(inside, {",", "FROM", "FOR"}) : sql_.SplitAt(inside, {","});
    if (function == "set_config") return RewriteSetConfig(name, ranges);
    if (function == "extract" || function == "date_part") return RewriteExtract(name, ranges);
    if (const auto regex =
            function == "substring" && ranges.size() == 2 && !sql_.Is(ranges[0].end, "FOR")
                ? sql_.Literal(ranges[1])
                : std::nullopt) {
      const auto [text, has_group] = RegexForEngine(*regex);
      return Fill(fmt::format("regexp_extract_all(@1, @2, {})[1]", has_group ? 1 : 0),
                  {Rewrite(ranges[0]), Own(QuoteText(text), ranges[1].begin)}, name);
    }
    if (function.starts_with("substr") && !MayStartBeforeText(ranges)) return std::nullopt;
    if (function == "current_setting" && ranges.size() == 1) {
      if (const auto setting = sql_.Literal(ranges[0])) {
        result_.is_reusable = false;
        return Own("(" + QuoteText(session_.variables.Get(*setting).second) + "::VARCHAR)", name);
      }
    }
    std::optional<std::string> pattern = CallPattern(function, ranges.size());
    if (function == "date_trunc" && ranges.size() == 2)
      pattern = TruncatePattern(sql_.Literal(ranges[0]));
    // The engine would round the default to the type of the value.
    if ((function == "lag" || function == "lead") && ranges.size() == 3 &&
        sql_.Find(inside, {"NULLS", "ORDER"}) == inside.end) {
      pattern = function + "(CASE WHEN false THEN @3 ELSE @1 END, @2, @3)";
    }
    // The engine needs the number of places to bind the call, and refuses NULL for it.
    if ((function == "round" || function == "trunc") && ranges.size() == 2 &&
        sql_.Holds(ranges[1], {"$"})) {
      pattern = fmt::format("CASE WHEN (@2) IS NOT NULL THEN {}(@1, {}) * 1. END", function,
                            purpose_ == Purpose::kRun ? "coalesce(@2, 0)" : "0");
    }
    const std::optional<std::string> privilege = PrivilegePattern(function, ranges.size());
    if (privilege) pattern = privilege;
    if (!pattern && has_division_) pattern = FractionPattern(function, ranges.size());
    if (!pattern && !ranges.empty()) {
      pattern =
          TemplatePattern(function, ranges.size(),
                          sql_.Literal(function == "format" ? ranges.front() : ranges.back()));
    }
    if (!pattern) return std::nullopt;
    std::vector<TracedSql> arguments;
    arguments.reserve(ranges.size());
    for (const TokenRange range : ranges) arguments.push_back(Rewrite(range));
    if (privilege) {
      arguments.push_back(Own(QuoteText(session_.principal), name));
      result_.is_reusable = false;
    }
    return Fill(*pattern, arguments, name);
  }

  bool MayStartBeforeText(const std::vector<TokenRange>& arguments) const {
    if (arguments.size() < 2 || arguments[1].empty() || sql_.Is(arguments[0].end, "FOR"))
      return false;
    return sql_.NumberEnd(arguments[1].begin) != arguments[1].end;
  }

  std::optional<TracedSql> RewriteSum(size_t name, TokenRange inside) {
    if (!has_division_ || sql_.Find(inside, {"ORDER", ","}) < inside.end) return std::nullopt;
    const bool is_distinct = sql_.Is(inside.begin, "DISTINCT");
    if (sql_.IsAny(inside.begin, {"DISTINCT", "ALL"})) ++inside.begin;
    std::string summand = AddMacro("summand", kSummandMacro) + "(@1)";
    TracedSql value = Rewrite(inside);
    const TokenRange first{inside.begin, sql_.Find(inside, {"-"})};
    if (HoldsAggregate(inside)) {
      summand = ThroughLambda(summand);
    } else if (first.end < inside.end && first.end == OperandEnd(sql_, first.begin) &&
               HasOwnType(sql_, first)) {
      value = Fill(AddMacro("days", kDaysMacro) + "(@1, @2)", {TypeOf(first), value}, name);
    }
    return Fill(fmt::format("sum({}{})", is_distinct ? "DISTINCT " : "", summand), {value}, name);
  }

  bool HoldsAggregate(TokenRange range) const {
    for (size_t at = range.begin; at < range.end; ++at) {
      if (sql_.Is(at + 1, "(") && sql_.IsAny(at, {"AVG", "COUNT", "MAX", "MIN", "SUM"}))
        return true;
    }
    return false;
  }

  std::optional<TracedSql> RewriteExtract(size_t name, const std::vector<TokenRange>& ranges) {
    if (ranges.size() != 2 || ranges[0].empty() || sql_.Is(ranges[0].begin, "["))
      return std::nullopt;
    const std::optional<std::string> literal = sql_.Literal(ranges[0]);
    if (!literal && !sql_.Is(name, "EXTRACT"))
      return Fill(ExtractPattern(Lower(name), {}), {Rewrite(ranges[0]), Rewrite(ranges[1])}, name);
    if (ranges[0].end != ranges[0].begin + 1) return std::nullopt;
    const std::string field = literal ? AsciiLower(*literal) : Lower(ranges[0].begin);
    return Fill(ExtractPattern(Lower(name), field),
                {Own(QuoteText(field), ranges[0].begin), Rewrite(ranges[1])}, name);
  }

  TracedSql RewriteSetConfig(size_t name, const std::vector<TokenRange>& ranges) {
    const auto setting = ranges.size() == 3 ? sql_.Literal(ranges[0]) : std::nullopt;
    const auto value = setting ? sql_.Literal(ranges[1]) : std::nullopt;
    if (!value || setting->empty()) {
      throw SqlError(sqlstate::kFeatureNotSupported, "`set_config` takes only plain strings here",
                     "use SET");
    }
    result_.assignments.push_back({*setting, value, sql_.Is(ranges[2].begin, "TRUE")});
    result_.is_reusable = false;
    return Own("(" + QuoteText(*value) + "::VARCHAR)", name);
  }

  std::optional<TypeName> ReadType(size_t at) const {
    at = AfterCatalog(at);
    if (!sql_.IsName(at) || sql_.NumberEnd(at) > at) return std::nullopt;
    TypeName type{{at, at + 1}, Lower(at)};
    size_t& end = type.range.end;
    if (sql_.IsAny(end, {"PRECISION", "VARYING"})) ++end;
    if (sql_.Is(end, "(") && sql_.OpensGroup(end)) {
      type.arguments = sql_.Inside(end);
      end = sql_.Skip(end);
    }
    if (sql_.IsAny(end, {"WITH", "WITHOUT"}) && sql_.Is(end + 1, "TIME") &&
        sql_.Is(end + 2, "ZONE"))
      end += 3;
    for (; sql_.Is(end, "[") && sql_.OpensGroup(end); end = sql_.Skip(end)) type.is_array = true;
    return type;
  }

  std::optional<Operand> ReadCastCall(size_t name, TokenRange inside) {
    const TokenRange value{inside.begin, sql_.Find(inside, {"AS"})};
    const std::optional<TypeName> type = ReadType(value.end + 1);
    if (value.empty() || !type || type->range.end != inside.end) return std::nullopt;
    Operand operand = ReadOperand(value).value_or(Operand{{}, value.begin});
    if (operand.end < value.end) {
      operand.sql += Fill(" @1", {Rewrite({operand.end, value.end})}, name);
      operand.name.clear();
    }
    Cast(operand, value, *type, inside.end + 1);
    return operand;
  }

  // Returns whether the token at `after` casts what precedes it to text.
  bool GoesOnToText(size_t after) const {
    const size_t skipped = sql_.IsCast(after) ? 2 : 1;
    const auto type =
        skipped == 2 || sql_.Is(after, "AS") ? ReadType(after + skipped) : std::nullopt;
    return type && (type->name == "text" || type->name == "varchar" || type->name == "name") &&
           (skipped == 2 || sql_.Is(type->range.end, ")"));
  }

  // Returns the text of a string, or of a number with its sign.
  std::optional<std::string> ConstantIn(TokenRange value) const {
    const size_t digits = value.begin + (sql_.IsAny(value.begin, {"-", "+"}) ? 1 : 0);
    if (digits >= value.end || sql_.NumberEnd(digits) != value.end) return sql_.Literal(value);
    return (sql_.Is(value.begin, "-") ? "-" : "") +
           ReplaceAll(Copy({digits, value.end}).text(), "_", "");
  }

  // `value` holds the operand's tokens, and `end` is the token after the cast.
  void Cast(Operand& operand, TokenRange value, const TypeName& type, size_t end) {
    while (sql_.Is(value.begin, "(") && value.end > value.begin + 2 &&
           sql_.Skip(value.begin) == value.end)
      value = sql_.Inside(value.begin);
    const size_t at = value.begin;
    const std::optional<std::string> literal = sql_.Literal(value);
    const bool is_bare = type.arguments.empty();
    const bool is_parameter = sql_.Is(at, "$") && value.end == at + 2;
    const bool is_numeric = is_bare && CatalogNameOf(type.name) == "numeric";
    const std::optional<std::string> constant = is_numeric ? ConstantIn(value) : literal;
    if (literal && (type.name == "date" || type.name.starts_with("timestamp")) &&
        IsAmbiguousDate(*literal)) {
      Error error = SqlError(sqlstate::kInvalidDatetimeFormat, std::string(kAmbiguousDate));
      error.offset = Origin(at);
      throw std::move(error);
    }
    if (const auto number = ParseInteger(sql_.Text(at + 1));
        is_parameter && number && type.name == "oid")
      result_.oids.insert(*number);
    TracedSql to = Copy(type.range);
    if (const auto other = EngineTypeFor(type.name); other && is_bare)
      to = Own(std::string(*other) + (type.is_array ? "[]" : ""), type.range.begin);

    const bool is_array_literal = literal && type.is_array && Trim(*literal).starts_with('{');
    const bool is_exact =
        is_numeric || type.name == "bytea" || (type.name == "date" && type.is_array);
    if (is_array_literal && !is_exact) {
      operand.sql = Own(QuoteText(ListLiteralOf(*literal)), at);
    } else if (is_exact && constant && type.is_array == is_array_literal) {
      WireType wire = WireTypeOf(is_numeric ? "HUGEINT" : type.name == "date" ? "DATE" : "BLOB");
      wire.is_array = type.is_array;
      const Parameter exact = ReadParameter(wire.oid(), Format::kText, constant);
      operand.sql = Own(QuoteText(exact.text.value_or("")), at);
      to = Own(exact.type, at);
    }
    std::string pattern = "CAST(@1 AS @2)";
    if (auto look_up = type.is_array ? std::nullopt : LookUpPattern(type.name, GoesOnToText(end))) {
      pattern = std::move(*look_up);
    } else if (is_numeric && is_parameter && purpose_ == Purpose::kRun) {
      // A numeric parameter already has all its digits.
      pattern = type.is_array ? "list_transform(@1, lambda __v: __v * 1.)" : "(@1 * 1.)";
    } else if (!is_bare && !type.is_array &&
               (type.name == "varchar" || type.name == "character" || type.name == "char")) {
      pattern = "left(CAST(@1 AS VARCHAR), @2)";
      to = Copy(type.arguments);
    }
    operand.sql = Fill(pattern, {operand.sql, to}, at);
    operand.is_named_by_type = operand.is_named_by_type || operand.name.empty();
    if (operand.is_named_by_type) operand.name = CatalogNameOf(type.name);
    operand.is_column = false;
    operand.end = end;
  }

  // Adds a cast, a subscript, a field or a collation to the operand, which starts `range`.
  bool ReadSuffix(Operand& operand, TokenRange range) {
    const size_t at = operand.end;
    if (const auto type = sql_.IsCast(at) ? ReadType(at + 2) : std::nullopt) {
      Cast(operand, {range.begin, at}, *type, type->range.end);
    } else if (sql_.Is(at, "[") && sql_.OpensGroup(at)) {
      operand.sql += Group(at);
      operand.end = sql_.Skip(at);
      operand.is_column = false;
    } else if (sql_.Is(at, ".") && sql_.IsName(at + 1)) {
      operand.sql += Copy({at, at + 2});
      operand.name = sql_.Name(at + 1);
      operand.is_column = false;
      operand.end = at + 2;
      if (sql_.Is(at + 2, "(") && sql_.OpensGroup(at + 2)) {
        operand.sql += Group(at + 2);
        operand.end = sql_.Skip(at + 2);
      }
    } else if (const size_t name = AfterCatalog(at + 1);
               sql_.Is(at, "COLLATE") && sql_.IsName(name)) {
      if (Lower(name) != "default")
        operand.sql += Fill(" COLLATE @1", {Copy({name, name + 1})}, at);
      operand.end = name + 1;
    } else {
      return false;
    }
    return true;
  }

  const NestedTokens sql_;
  const TokenRange all_{0, sql_.tokens.size()};
  const bool has_division_ = sql_.Holds(all_, {"/"});
  const bool has_from_ = sql_.Holds(all_, {"FROM"});
  const bool reads_types_ = sql_.Holds(all_, {"PG_TYPE"});
  const SessionFacts& session_;
  engine::MacroRegistry& macros_;
  const Purpose purpose_;
  std::set<std::string> aliases_;  // Quoted names that appear with no dot after them.
  bool names_columns_ = true;      // False if `UNION BY NAME` would see equal names.
  std::string last_item_name_;     // The name of the last column of the last SELECT.
  bool is_in_peer_ = false;        // True while only the type of what is rewritten matters.
  Translation result_;
};

}  // namespace

Translation Translate(const std::string& sql, const SessionFacts& session,
                      engine::MacroRegistry& macros, Purpose purpose) {
  return Translator(sql, session, macros, purpose).Run();
}

std::string ParameterName(size_t number) { return fmt::format("__parameter{}", number); }

}  // namespace lakana::pgwire
