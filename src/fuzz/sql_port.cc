// Fuzz targets for what a client sends to the SQL port.
#include "base/text.h"
#include "engine/macros/macro_registry.h"
#include "fuzz/targets.h"
#include "pgwire/protocol/bytes.h"
#include "pgwire/protocol/replies.h"
#include "pgwire/sql/dialect.h"
#include "pgwire/values/parameters.h"

namespace lakana::fuzz {
namespace {

using namespace std::string_literals;

constexpr size_t kMostMessageBytes = 4096;

std::string Framed(char type, const std::string& body) {
  std::string message;
  const size_t begun = pgwire::BeginReply(message, type);
  message += body;
  pgwire::EndReply(message, begun);
  return message;
}

// A statement with one parameter of this type, and a portal with this value.
std::string ParseAndBind(pgwire::Oid type, pgwire::Format format, const std::string& value) {
  std::string parse = "s\0SELECT $1\0\0\1"s;
  pgwire::PutInteger(parse, type);
  std::string bind = "p\0s\0\0\1"s;
  pgwire::PutInteger(bind, static_cast<int16_t>(format));
  pgwire::PutInteger(bind, int16_t{1});
  pgwire::PutInteger(bind, static_cast<int32_t>(value.size()));
  return Framed('P', parse) + Framed('B', bind + value + "\0\0"s);
}

std::vector<std::string> SqlMessageSeeds() {
  using enum pgwire::Format;
  const std::string startup = Framed(' ', "\0\3\0\0user\0ana\0\0"s).substr(1);
  return {
      Framed(' ', "\x04\xD2\x16\x2F").substr(1) + startup + Framed('p', "token\0"s),
      Framed(' ', "\x04\xD2\x16\x2E\0\0\0\1abcd"s).substr(1),
      startup + Framed('Q', "BEGIN; SELECT 1\0"s) + Framed('X', ""),
      startup + ParseAndBind(1700, kText, "-1.50e2") + Framed('D', "Pp\0"s) +
          Framed('E', "p\0\0\0\0\1"s) + Framed('C', "Ss\0"s) + Framed('H', "") + Framed('S', ""),
      startup + ParseAndBind(1700, kBinary, "\0\2\0\0\x40\0\0\2\0\1\x13\x88"s),
      startup + ParseAndBind(1009, kText, R"({a, "b\"",NULL})"),
      startup +
          ParseAndBind(1007, kBinary, "\0\0\0\1\0\0\0\0\0\0\0\x17\0\0\0\1\0\0\0\1\0\0\0\4abcd"s),
      startup + ParseAndBind(1184, kBinary, "\0\1\2\3\4\5\6\7"s),
      startup + ParseAndBind(1114, kText, "0044-03-15 10:00:00+02 BC"),
      startup + ParseAndBind(17, kText, "a\\001\\\\")};
}

bool TakeSqlText(std::string_view text) {
  pgwire::SessionFacts session;
  engine::MacroRegistry macros;
  bool is_valid = true;
  for (const pgwire::SqlCommand& command : pgwire::ReadCommands(text)) {
    is_valid = is_valid && !std::holds_alternative<pgwire::RefusedCommand>(command);
    if (const auto* set = std::get_if<pgwire::SetCommand>(&command)) session.variables.Set(*set);
    const auto* query = std::get_if<pgwire::QueryText>(&command);
    if (query == nullptr) continue;
    const pgwire::TracedSql sql = pgwire::Translate(query->sql, session, macros).sql;
    for (size_t at = 0; at < sql.text().size(); ++at)
      Require(sql.OriginOf(at) < query->sql.size(), "each byte comes from the client's text");
  }
  return is_valid;
}

// The input is all that a client sends on one connection.
bool TakeSqlMessages(std::string_view input) {
  for (bool has_started = false; !has_started && !input.empty();) {
    const auto first = pgwire::TakeFirstMessage(input, kMostMessageBytes);
    if (!first) return false;
    has_started = std::holds_alternative<pgwire::Startup>(*first);
  }
  std::vector<pgwire::Oid> types;
  while (const auto message = pgwire::TakeMessage(input, kMostMessageBytes)) {
    if (const auto* query = std::get_if<pgwire::QueryMessage>(&*message)) TakeSqlText(query->sql);
    if (const auto* parse = std::get_if<pgwire::ParseMessage>(&*message)) types = parse->types;
    const auto* bind = std::get_if<pgwire::BindMessage>(&*message);
    if (bind == nullptr || bind->values.size() != types.size()) continue;
    pgwire::CheckFormats(bind->formats, types.size());
    for (size_t i = 0; i < types.size(); ++i) {
      const pgwire::Parameter parameter =
          pgwire::ReadParameter(types[i], pgwire::FormatAt(bind->formats, i), bind->values[i]);
      Require(!FindInvalidUtf8(parameter.text.value_or("")), "a parameter is UTF-8");
      Require(parameter.type.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789(),[]") ==
                  kNoPosition,
              "no value's text becomes a part of its type");
    }
  }
  return input.empty();
}

std::vector<std::string> SqlTextSeeds() {
  return {
      "BEGIN READ ONLY; SET LOCAL search_path TO a, \"b\"; SAVEPOINT s; ROLLBACK TO s; SHOW ALL",
      "DECLARE c CURSOR WITH HOLD FOR SELECT 1; FETCH FORWARD 5 FROM c; CLOSE ALL",
      "SELECT DISTINCT ON (a) sum(a) / 1e-3::float, CAST(b AS pg_catalog.regclass)::text AS Name, "
      "extract(second FROM t), CASE WHEN a LIKE $1 || 'x' THEN '{1}'::int[] END FROM \"a.b\".t "
      "WHERE a = ANY('{1,2}') AND b OPERATOR(pg_catalog.~) 'x' COLLATE pg_catalog.default "
      "AND c SIMILAR TO 'a%' AND substring(c FROM -1 FOR 2) = current_user ORDER BY 1 DESC"};
}

}  // namespace

std::vector<Target> SqlPortTargets() {
  return {{"sql-port-messages", SqlMessageSeeds, TakeSqlMessages},
          {"sql-port-text", SqlTextSeeds, TakeSqlText}};
}

}  // namespace lakana::fuzz
