#include "pgwire/sql/commands.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/error_code.h"
#include "base/text.h"
#include "engine/sql/allow_list.h"
#include "engine/sql/tokens.h"
#include "pgwire/protocol/sql_error.h"

namespace lakana::pgwire {
namespace {

// Reads the tokens [at, end) of one statement.
class CommandReader {
 public:
  CommandReader(std::string_view text, const engine::TokenizedSql& sql, size_t first, size_t end,
                size_t position)
      : text_(text), sql_(sql), first_(first), at_(first), end_(end), position_(position) {}

  SqlCommand Read() {
    try {
      SqlCommand command = ReadByKeyword();
      if (at_ < end_) throw Unexpected();
      return command;
    } catch (Error& error) {
      if (!error.offset) error.offset = position_;
      return RefusedCommand{error};
    }
  }

 private:
  using Words = std::initializer_list<std::string_view>;

  bool Accept(std::string_view word) {
    const bool is_next = at_ < end_ && sql_.Is(at_, word);
    at_ += is_next ? 1 : 0;
    return is_next;
  }
  bool AcceptAny(Words words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return Accept(word); });
  }
  bool AcceptAll(Words words) {
    const size_t start = at_;
    if (std::ranges::all_of(words, [&](std::string_view word) { return Accept(word); }))
      return true;
    at_ = start;
    return false;
  }

  size_t PositionOf(size_t token) const {
    const size_t begin = sql_.tokens[first_].begin;
    const size_t end = token < end_ ? sql_.tokens[token].begin : sql_.tokens[end_ - 1].end;
    return position_ + CountCharacters(text_.substr(begin, end - begin));
  }

  Error Unexpected() const {
    Error error =
        SqlError(sqlstate::kSyntaxError,
                 at_ < end_ ? fmt::format("syntax error at or near \"{}\"", sql_.Text(at_))
                            : "syntax error at end of input");
    error.offset = PositionOf(at_);
    return error;
  }

  std::string TakeName() {
    using enum engine::Token::Kind;
    if (at_ == end_ || sql_.tokens[at_].kind == kSymbol) throw Unexpected();
    const std::string name = sql_.Name(at_);
    return sql_.tokens[at_++].kind == kWord ? AsciiLower(name) : name;
  }
  std::optional<std::string> TakeNameOrAll() {
    return Accept("ALL") ? std::nullopt : std::optional(TakeName());
  }

  std::string TakeVariable() {
    if (AcceptAll({"TIME", "ZONE"})) return "timezone";
    if (AcceptAll({"TRANSACTION", "ISOLATION", "LEVEL"})) return "transaction_isolation";
    if (AcceptAll({"SESSION", "AUTHORIZATION"})) return "session_authorization";
    if (Accept("NAMES")) return "client_encoding";
    if (Accept("SCHEMA")) return "search_path";
    std::string name = TakeName();
    while (Accept(".")) name += "." + TakeName();
    return name;
  }

  QueryText TakeQuery() {
    if (at_ == end_) throw Unexpected();
    const size_t begin = sql_.tokens[at_].begin;
    QueryText query{std::string(text_.substr(begin, sql_.tokens[end_ - 1].end - begin)),
                    PositionOf(at_)};
    for (; at_ < end_; ++at_) {
      const auto number = sql_.Is(at_, "$") ? ParseInteger(sql_.Text(at_ + 1)) : std::nullopt;
      if (!number) continue;
      if (*number < 1 || *number > UINT16_MAX)
        throw SqlError(sqlstate::kUndefinedParameter,
                       fmt::format("there is no parameter ${}", *number));
      query.parameters = std::max(query.parameters, static_cast<size_t>(*number));
    }
    return query;
  }

  // Returns the isolation level that the modes name, or "".
  std::string TakeTransactionModes() {
    std::string level;
    while (true) {
      if (Accept("SERIALIZABLE")) {
        level = "serializable";
      } else if (Accept("REPEATABLE")) {
        level = "repeatable read";
      } else if (AcceptAny({"COMMITTED", "UNCOMMITTED"})) {
        level = "read committed";
      } else if (!AcceptAny({"WORK", "TRANSACTION", "ISOLATION", "LEVEL", "READ", "ONLY", "WRITE",
                             "NOT", "DEFERRABLE", ","})) {
        return level;
      }
    }
  }

  SqlCommand ReadSetTransaction(std::string variable) {
    std::string level = TakeTransactionModes();
    if (level.empty()) return IdleCommand{"SET"};
    return SetCommand{std::move(variable), std::move(level)};
  }

  SqlCommand ReadRollback() {
    AcceptAny({"WORK", "TRANSACTION"});
    if (!Accept("TO")) return RollbackCommand();
    Accept("SAVEPOINT");
    return SavepointCommand{SavepointCommand::Step::kRollBack, TakeName()};
  }

  SqlCommand ReadSet() {
    if (Accept("TRANSACTION")) return ReadSetTransaction("transaction_isolation");
    if (AcceptAll({"SESSION", "CHARACTERISTICS", "AS"}))
      return ReadSetTransaction("default_transaction_isolation");
    SetCommand set{.is_local = Accept("LOCAL")};
    if (!sql_.Is(at_ + 1, "AUTHORIZATION")) Accept("SESSION");
    set.name = TakeVariable();
    AcceptAny({"TO", "="});
    if (AcceptAny({"DEFAULT", "LOCAL"})) return set;
    if (at_ == end_) throw Unexpected();
    std::string& value = set.value.emplace();
    for (; at_ < end_; ++at_) value += sql_.Is(at_, ",") ? ", " : sql_.Name(at_);
    return set;
  }

  SqlCommand ReadShow() {
    if (AcceptAny({"TABLES", "SCHEMAS"}) || AcceptAll({"ALL", "TABLES"})) {
      at_ = first_;
      return TakeQuery();
    }
    if (!Accept("ALL")) return ShowCommand{TakeVariable()};
    return QueryText{"SELECT name, setting, short_desc AS description FROM pg_settings ORDER BY 1"};
  }

  SqlCommand ReadDeclare() {
    DeclareCommand declare;
    declare.cursor = TakeName();
    while (AcceptAny({"NO", "SCROLL", "INSENSITIVE", "ASENSITIVE"})) {
    }
    if (!Accept("CURSOR")) throw Unexpected();
    declare.outlives_transaction = AcceptAll({"WITH", "HOLD"});
    AcceptAll({"WITHOUT", "HOLD"});
    if (!Accept("FOR")) throw Unexpected();
    declare.query = TakeQuery();
    return declare;
  }

  SqlCommand ReadFetch() {
    FetchCommand fetch{.rows = 1, .only_moves = sql_.Is(first_, "MOVE")};
    AcceptAny({"NEXT", "FORWARD"});
    if (AcceptAny({"PRIOR", "FIRST", "LAST", "ABSOLUTE", "RELATIVE", "BACKWARD", "-"}))
      throw SqlError(sqlstate::kFeatureNotSupported, "a cursor can only move forward");
    if (Accept("ALL")) {
      fetch.rows.reset();
    } else if (const auto rows = ParseInteger(sql_.Text(at_)); rows && at_ < end_) {
      fetch.rows = rows;
      ++at_;
    }
    AcceptAny({"FROM", "IN"});
    fetch.cursor = TakeName();
    return fetch;
  }

  void RefuseOtherStatements() {
    const std::string word = AsciiUpper(sql_.Text(first_));
    const bool copies_in = word == "COPY" && sql_.Is(end_ - 1, "STDIN");
    if (copies_in || AcceptAny({"ALTER",  "ANALYZE",  "CALL",   "CLUSTER",  "COMMENT", "CREATE",
                                "DELETE", "DO",       "DROP",   "GRANT",    "IMPORT",  "INSERT",
                                "LOCK",   "MERGE",    "NOTIFY", "REASSIGN", "REFRESH", "REINDEX",
                                "REVOKE", "TRUNCATE", "UPDATE", "VACUUM"})) {
      throw ReadOnly(word);
    }
    if (AcceptAny({"COPY", "EXECUTE", "LISTEN", "PREPARE"})) {
      throw SqlError(sqlstate::kFeatureNotSupported, fmt::format("`{}` is not supported", word),
                     "write a SELECT, and give its parameters through your driver");
    }
    for (size_t i = first_ + 1; i < end_; ++i) {
      if (sql_.Is(i, "INTO") && !sql_.Is(i - 1, ".") && !sql_.Is(i - 1, "AS") &&
          !sql_.Is(i + 1, "NAME")) {  // `INTO NAME` is a part of UNPIVOT.
        throw ReadOnly("INTO");
      }
    }
  }

  static Error ReadOnly(const std::string& word) {
    return SqlError(sqlstate::kReadOnlySqlTransaction,
                    fmt::format("`{}` is not allowed: this connection is read-only", word),
                    "an asset, or `lakana sql --into`, stores a query's result");
  }

  SqlCommand ReadByKeyword() {
    if (AcceptAny({"BEGIN", "START"})) return BeginCommand{TakeTransactionModes()};
    if (AcceptAny({"COMMIT", "END"})) {
      AcceptAny({"WORK", "TRANSACTION"});
      return CommitCommand();
    }
    if (AcceptAny({"ROLLBACK", "ABORT"})) return ReadRollback();
    if (Accept("SAVEPOINT")) return SavepointCommand{SavepointCommand::Step::kMake, TakeName()};
    if (Accept("RELEASE")) {
      Accept("SAVEPOINT");
      return SavepointCommand{SavepointCommand::Step::kRelease, TakeName()};
    }
    if (Accept("SET")) return ReadSet();
    if (Accept("RESET"))
      return SetCommand{.name = Accept("ALL") ? "" : TakeVariable(), .tag = "RESET"};
    if (Accept("SHOW")) return ReadShow();
    if (Accept("DECLARE")) return ReadDeclare();
    if (AcceptAny({"FETCH", "MOVE"})) return ReadFetch();
    if (Accept("CLOSE")) return CloseCommand{TakeNameOrAll()};
    if (Accept("DEALLOCATE")) {
      Accept("PREPARE");
      return DeallocateCommand{TakeNameOrAll()};
    }
    if (AcceptAll({"DISCARD", "ALL"})) return DiscardAllCommand();
    if (Accept("DISCARD")) return IdleCommand{"DISCARD " + AsciiUpper(TakeName())};
    if (Accept("UNLISTEN")) {
      if (!Accept("*")) TakeName();
      return IdleCommand{"UNLISTEN"};
    }
    RefuseOtherStatements();
    return TakeQuery();
  }

  const std::string_view text_;
  const engine::TokenizedSql& sql_;
  const size_t first_;
  size_t at_;
  const size_t end_;
  const size_t position_;  // How many characters precede the statement.
};

}  // namespace

void QueryText::Locate(Error& error) const {
  if (error.offset && position) {
    error.offset = *position + CountCharacters(std::string_view(sql).substr(0, *error.offset));
  } else {
    error.offset.reset();
  }
}

std::vector<SqlCommand> ReadCommands(std::string_view text) {
  if (FindInvalidUtf8(text))
    throw SqlError(sqlstate::kCharacterNotInRepertoire, "the query is not UTF-8 text");
  engine::CheckLength(text);
  engine::TokenizedSql sql;
  try {
    sql = engine::Tokenize(text);
  } catch (Error& error) {
    QueryText{std::string(text), 0}.Locate(error);
    error.code = ErrorCode::kSyntax;
    throw;
  }
  std::vector<SqlCommand> commands;
  size_t counted = 0;
  size_t position = 0;
  for (size_t first = 0, end = 0; first < sql.tokens.size(); first = ++end) {
    while (end < sql.tokens.size() && !sql.Is(end, ";")) ++end;
    if (end == first) continue;
    position += CountCharacters(text.substr(counted, sql.tokens[first].begin - counted));
    counted = sql.tokens[first].begin;
    commands.push_back(CommandReader(text, sql, first, end, position).Read());
  }
  return commands;
}

}  // namespace lakana::pgwire
