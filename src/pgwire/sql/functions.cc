#include "pgwire/sql/functions.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "base/version.h"
#include "engine/sql/quote.h"
#include "pgwire/protocol/sql_error.h"
#include "pgwire/values/types.h"

namespace lakana::pgwire {
namespace {

using engine::QuoteText;

// Returns a pattern that looks `key` up. No name in `key` can be taken for one of the table's.
std::string LookUp(std::string_view table, std::string_view by, std::string_view value,
                   std::string_view key) {
  return fmt::format("(SELECT map(list({}), list({})) FROM {})[{}]", by, value, table, key);
}

std::string DescriptionOf(std::string_view column) {
  return fmt::format(
      "(SELECT max(__text) FROM pg_description AS __d(__oid, __class, __column, __text) "
      "WHERE __oid = (@1) AND __column = ({}))",
      column);
}

std::string TypeNameOf(std::string_view oid) {
  std::vector<std::string> entries;
  for (const PgType& type : AllPgTypes())
    entries.push_back(
        fmt::format("{0}: '{2}', {1}: '{2}[]'", type.oid, type.array_oid, type.sql_name));
  return fmt::format("(MAP {{{}}})[CAST({} AS INTEGER)]", Join(entries, ", "), oid);
}

std::string OidNamed(std::string_view kind) {
  return LookUp(fmt::format("pg_lakana_{}_names", kind), "spelling", "oid",
                R"(lower(replace(replace(CAST(@1 AS VARCHAR), '"', ''), 'pg_catalog.', '')))");
}

// The keys are a name and a number of arguments.
std::map<std::pair<std::string_view, size_t>, std::string> CallPatterns() {
  const std::string setting = LookUp("pg_settings", "lower(name)", "setting", "lower(@1)");
  return {
      {{"_pg_expandarray", 1}, "unnest(list_transform(@1, lambda __x, __n: {'x': __x, 'n': __n}))"},
      {{"array_length", 2}, "nullif(array_length(@1, @2), 0)"},
      {{"array_lower", 2}, "CASE WHEN array_length(@1, @2) > 0 THEN 1 END"},
      {{"array_upper", 2}, "nullif(array_length(@1, @2), 0)"},
      {{"btrim", 1}, "trim(@1)"},
      {{"btrim", 2}, "trim(@1, @2)"},
      {{"col_description", 2}, DescriptionOf("@2")},
      {{"current_setting", 1}, setting},
      {{"current_setting", 2}, setting},
      {{"date_bin", 3}, "time_bucket(CAST(@1 AS INTERVAL), @2, @3)"},
      {{"format_type", 2},
       fmt::format("replace({}, 'numeric', CASE WHEN (@2) >= 4 THEN 'numeric(' || ((@2) - 4) // "
                   "65536 || ',' || ((@2) - 4) % 65536 || ')' ELSE 'numeric' END)",
                   TypeNameOf("@1"))},
      {{"getdatabaseencoding", 0}, "'UTF8'"},
      {{"obj_description", 1}, DescriptionOf("0")},
      {{"obj_description", 2}, DescriptionOf("0")},
      {{"pg_client_encoding", 0}, "'UTF8'"},
      {{"pg_encoding_to_char", 1}, "'UTF8'"},
      {{"pg_get_keywords", 0}, "pg_lakana_keywords"},
      {{"pg_get_userbyid", 1}, "CAST('lakana' AS VARCHAR)"},
      {{"pg_is_in_recovery", 0}, "false"},
      {{"pg_relation_is_publishable", 1}, "false"},
      {{"pg_table_is_visible", 1}, "((@1) IN (SELECT oid FROM pg_lakana_tables WHERE is_on_path))"},
      {{"quote_ident", 1},
       R"(CASE WHEN regexp_full_match(@1, '[a-z_][a-z0-9_]*') THEN @1 )"
       R"(ELSE '"' || replace(@1, '"', '""') || '"' END)"},
      {{"quote_literal", 1}, "('''' || replace(CAST(@1 AS VARCHAR), '''', '''''') || '''')"},
      {{"string_to_array", 2}, "CASE WHEN (@1) = '' THEN [] ELSE string_split(@1, @2) END"},
      {{"strpos", 2}, "CAST(strpos(@1, @2) AS INTEGER)"},
      // The engine counts a negative start from the end.
      {{"substr", 2}, "substr(@1, CASE WHEN (@2) < 1 THEN 1 ELSE @2 END)"},
      {{"substr", 3},
       "substr(@1, greatest(@2, 1), CASE WHEN (@2) + (@3) < 1 THEN 0 "
       "ELSE (@2) + (@3) - greatest(@2, 1) END)"},
      {{"to_hex", 1}, "lower(to_hex(@1))"},
      {{"to_regclass", 1}, OidNamed("class")},
      {{"to_regtype", 1}, OidNamed("type")},
  };
}

// Converts a template of `to_char` to one of `strftime`. Returns nothing if it has an unknown part.
std::optional<std::string> StrftimeOf(std::string_view text) {
  using Part = std::pair<std::string_view, std::string_view>;
  // A part comes before those that it starts with. Numbers may also be named in lower case.
  static constexpr auto kParts = std::to_array<Part>({{"YYYY", "%Y"},
                                                      {"IYYY", "%G"},
                                                      {"IW", "%V"},
                                                      {"MM", "%m"},
                                                      {"DDD", "%j"},
                                                      {"DD", "%d"},
                                                      {"HH24", "%H"},
                                                      {"HH12", "%I"},
                                                      {"HH", "%I"},
                                                      {"MI", "%M"},
                                                      {"SS", "%S"},
                                                      {"MS", "%g"},
                                                      {"US", "%f"},
                                                      {"FMMonth", "%B"},
                                                      {"FMDay", "%A"},
                                                      {"Mon", "%b"},
                                                      {"Dy", "%a"},
                                                      {"AM", "%p"},
                                                      {"PM", "%p"}});
  std::string converted;
  while (!text.empty()) {
    const auto* part = std::ranges::find_if(kParts, [&](const Part& each) {
      const bool is_word = each.second.find_first_of("ABabp") != kNoPosition;
      return text.starts_with(each.first) || (!is_word && text.starts_with(AsciiLower(each.first)));
    });
    const size_t quote = text.starts_with('"') ? text.find('"', 1) : kNoPosition;
    if (AsciiUpper(text.substr(0, 4)) == "SSSS") return std::nullopt;  // Seconds since midnight.
    if (part != kParts.end()) {
      converted += part->second;
      text.remove_prefix(part->first.size());
    } else if (quote != kNoPosition) {
      converted += ReplaceAll(text.substr(1, quote - 1), "%", "%%");
      text.remove_prefix(quote + 1);
    } else if (text.find_first_of(" -/:.,T") == 0) {
      converted += text.front();
      text.remove_prefix(1);
    } else {
      return std::nullopt;
    }
  }
  return converted.find('@') == kNoPosition ? std::optional(converted) : std::nullopt;
}

}  // namespace

std::optional<std::string> SessionValue(std::string_view function, const SessionFacts& session) {
  const auto text = [](std::string_view value) { return QuoteText(value) + "::VARCHAR"; };
  if (function == "version") {
    return text(fmt::format("PostgreSQL {} (Lakana {})",
                            session.variables.Get("server_version").second, Version()));
  }
  if (function == "pg_backend_pid") return fmt::format("({})", session.number);
  if (function == "current_database" || function == "current_catalog")
    return text(session.environment);
  if (function == "current_user" || function == "session_user" || function == "current_role" ||
      function == "user") {
    return text(session.principal);
  }
  if (function != "current_schema" && function != "current_schemas") return std::nullopt;
  std::vector<std::string> path =
      session.variables.SearchPath().value_or(std::vector<std::string>{"public"});
  if (function == "current_schema") return path.empty() ? "NULL::VARCHAR" : text(path.front());
  path.insert(path.begin(), "pg_catalog");
  for (std::string& name : path) name = QuoteText(name);
  return fmt::format("[{}]", Join(path, ", "));
}

std::optional<std::string> CallPattern(std::string_view function, size_t arguments) {
  static const auto kPatterns = CallPatterns();
  // These describe things that an instance doesn't have.
  static const std::set<std::string_view> kAbsentTexts = {"pg_advisory_unlock_all",
                                                          "pg_get_constraintdef",
                                                          "pg_get_expr",
                                                          "pg_get_function_arguments",
                                                          "pg_get_function_result",
                                                          "pg_get_function_identity_arguments",
                                                          "pg_get_functiondef",
                                                          "pg_get_indexdef",
                                                          "pg_get_partkeydef",
                                                          "pg_get_ruledef",
                                                          "pg_get_serial_sequence",
                                                          "pg_get_statisticsobjdef_columns",
                                                          "pg_get_triggerdef",
                                                          "pg_tablespace_location",
                                                          "shobj_description"};
  // A size would tell how many rows a filter hides.
  static const std::set<std::string_view> kSizes = {"pg_database_size", "pg_indexes_size",
                                                    "pg_relation_size", "pg_table_size",
                                                    "pg_total_relation_size"};
  // The engine's are BIGINTs, whose sum would divide as a numeric.
  static const std::set<std::string_view> kLengths = {"bit_length", "char_length",
                                                      "character_length", "length", "octet_length"};
  if (function == "substring") function = "substr";
  if (const auto found = kPatterns.find({function, arguments}); found != kPatterns.end())
    return found->second;
  if (arguments == 1 && kLengths.contains(function))
    return fmt::format("CAST({}(@1) AS INTEGER)", function);
  if (kAbsentTexts.contains(function)) return "CAST(NULL AS VARCHAR)";
  if (kSizes.contains(function)) return "CAST(NULL AS BIGINT)";
  if (arguments == 0) return std::nullopt;
  if (function == "pg_get_viewdef")
    return LookUp("pg_lakana_views", "oid", "definition", OidNamed("class"));
  return std::nullopt;
}

std::optional<std::string> PrivilegePattern(std::string_view function, size_t arguments) {
  if (!function.starts_with("has_") || !function.ends_with("_privilege")) return std::nullopt;
  const size_t without_user = function == "has_column_privilege" ? 3 : 2;
  if (arguments != without_user && arguments != without_user + 1) return std::nullopt;
  const std::string object = arguments == without_user ? "@1" : "@2";
  const auto oid = [&](std::string_view kind) { return ReplaceAll(OidNamed(kind), "@1", object); };
  std::string right = "usage|connect";
  std::string is_allowed = "true";
  if (function == "has_table_privilege" || function.ends_with("_column_privilege")) {
    right = "select";
    is_allowed =
        fmt::format(R"(coalesce({}, regexp_full_match(CAST({} AS VARCHAR), )"
                    R"('(pg_catalog\.)?pg_\w+|information_schema\.\w+|1259')))",
                    LookUp("pg_lakana_tables", "oid", "is_readable", oid("class")), object);
  } else if (function == "has_schema_privilege") {
    right = "usage";
    is_allowed = fmt::format("({} IS NOT NULL OR CAST({} AS VARCHAR) = 'information_schema')",
                             oid("namespace"), object);
  }
  std::string answer = fmt::format(R"((regexp_matches(@{}, '(^|,)\s*({})\s*(,|$)', 'i') AND {}))",
                                   arguments, right, is_allowed);
  if (arguments == without_user) return answer;
  // The catalog lists the caller as the role `lakana`, with the oid 10.
  return fmt::format(
      "CASE WHEN CAST(@1 AS VARCHAR) IN (@$, 'lakana', '10') THEN {} "
      "ELSE error('you can ask only about your own privileges here') END",
      answer);
}

std::optional<std::string_view> ArgumentType(std::string_view function, size_t position) {
  // Each letter stands for an argument. A dot leaves its type to the engine.
  static const std::map<std::string_view, std::string_view> kSignatures = {
      {"abs", "d"},
      {"array_length", ".i"},
      {"array_to_string", ".tt"},
      {"btrim", "tt"},
      {"ceil", "d"},
      {"ceiling", "d"},
      {"char_length", "t"},
      {"chr", "i"},
      {"concat", "tttttt"},
      {"concat_ws", "tttttt"},
      {"date_bin", "v"},
      {"date_part", "t"},
      {"date_trunc", "t"},
      {"floor", "d"},
      {"lag", ".i"},
      {"lead", ".i"},
      {"left", "ti"},
      {"length", "t"},
      {"lower", "t"},
      {"lpad", "tit"},
      {"ltrim", "tt"},
      {"make_date", "iii"},
      {"md5", "t"},
      {"mod", "nn"},
      {"nth_value", ".i"},
      {"ntile", "i"},
      {"percentile_cont", "d"},
      {"percentile_disc", "d"},
      {"pow", "dd"},
      {"power", "dd"},
      {"regexp_replace", "tttt"},
      {"repeat", "ti"},
      {"replace", "ttt"},
      {"right", "ti"},
      {"round", "ni"},
      {"rpad", "tit"},
      {"rtrim", "tt"},
      {"split_part", "tti"},
      {"sqrt", "d"},
      {"string_agg", ".t"},
      {"strpos", "tt"},
      {"substr", "tii"},
      {"substring", "tii"},
      {"timezone", "t"},
      {"trim", "tt"},
      {"trunc", "ni"},
      {"upper", "t"}};
  static const std::map<char, std::string_view> kTypes = {
      {'d', "DOUBLE"}, {'i', "INTEGER"}, {'n', "DECIMAL"}, {'t', "VARCHAR"}, {'v', "INTERVAL"}};
  const auto found = kSignatures.find(function);
  if (found == kSignatures.end() || position >= found->second.size()) return std::nullopt;
  const auto type = kTypes.find(found->second[position]);
  return type == kTypes.end() ? std::nullopt : std::optional(type->second);
}

std::optional<std::string> FractionPattern(std::string_view function, size_t arguments) {
  if (function != "round" && function != "sign" && function != "trunc") return std::nullopt;
  if (arguments != 1 && arguments != 2) return std::nullopt;
  return fmt::format("({}({}) * 1.)", function, arguments == 1 ? "@1" : "@1, @2");
}

std::optional<std::string> TemplatePattern(std::string_view function, size_t arguments,
                                           const std::optional<std::string>& text) {
  static const std::map<std::string_view, std::string_view> kCalls = {
      {"to_char", "strftime(@1, {})"},
      {"to_date", "CAST(strptime(@1, {}) AS DATE)"},
      {"to_timestamp", "CAST(strptime(@1, {}) AS TIMESTAMPTZ)"}};
  if (function == "format" && text && text->find("{}") == kNoPosition &&
      text->find('%') != kNoPosition && text->find("{:") == kNoPosition) {
    throw SqlError(sqlstate::kFeatureNotSupported, "`format` doesn't fill in `%s` here",
                   "write `{}` in its place, or use `printf`");
  }
  const auto call = kCalls.find(function);
  if (call == kCalls.end() || arguments != 2) return std::nullopt;
  if (const auto converted = text ? StrftimeOf(*text) : std::nullopt)
    return ReplaceAll(call->second, "{}", QuoteText(*converted));
  throw SqlError(
      sqlstate::kFeatureNotSupported,
      fmt::format("`{}` takes only a plain template of a date and a time here", function),
      "try 'YYYY-MM-DD HH24:MI:SS', or use `strftime` or `strptime`");
}

// The engine's parts are integers, which would lose a second's fraction, and divide as integers.
std::string ExtractPattern(std::string_view function, const std::optional<std::string>& field) {
  static const std::string kSeconds = "'s', 'sec', 'secs', 'second', 'seconds'";
  static const std::string kMilliseconds =
      "'ms', 'msec', 'msecs', 'msecond', 'mseconds', 'millisecond', 'milliseconds'";
  if (!field) {
    return fmt::format(
        "CAST(CASE WHEN lower(@1) IN ({}) THEN date_part('microsecond', @2) / 1e6 "
        "WHEN lower(@1) IN ({}) THEN date_part('microsecond', @2) / 1e3 "
        "WHEN lower(@1) = 'epoch' THEN date_part('epoch', @2) "
        "ELSE date_part(@1, @2) END AS DOUBLE)",
        kSeconds, kMilliseconds);
  }
  const bool is_second = kSeconds.find(QuoteText(*field)) != kNoPosition;
  const bool is_millisecond = kMilliseconds.find(QuoteText(*field)) != kNoPosition;
  std::string value = "date_part(@1, @2)";
  if (is_second || is_millisecond)
    value = fmt::format("date_part('microsecond', @2) * {}", is_second ? "0.000001" : "0.001");
  if (function == "date_part") return fmt::format("CAST({} AS DOUBLE)", value);
  if (is_second || is_millisecond) return "(" + value + ")";
  const bool has_fraction = field == "epoch" || field == "julian";
  return fmt::format("CAST({} AS DECIMAL(18,{}))", value, has_fraction ? 6 : 0);
}

// In PostgreSQL, centuries and millennia start a year later than in the engine.
std::optional<std::string> TruncatePattern(const std::optional<std::string>& field) {
  static const std::string kLate =
      "'c', 'cent', 'century', 'centuries', 'mil', 'mils', 'millennium', 'millennia'";
  if (field && kLate.find(QuoteText(AsciiLower(*field))) == kNoPosition) return std::nullopt;
  return fmt::format(
      "(date_trunc(@1, (@2) - {0}) + {0})",
      fmt::format("to_years(CAST(lower(@1) IN ({}) AND typeof(@2) <> 'INTERVAL' AS INTEGER))",
                  kLate));
}

std::optional<std::string> LookUpPattern(std::string_view type, bool as_name) {
  if (type == "regproc" || type == "regprocedure")
    return "replace(CAST(@1 AS VARCHAR), 'pg_catalog.', '')";
  if (type != "regclass" && type != "regtype" && type != "regnamespace") return std::nullopt;
  const std::string_view kind = type.substr(3);
  if (!as_name) return OidNamed(kind);
  return LookUp(fmt::format("pg_lakana_{}_names", kind), "spelling", "name",
                R"(lower(replace(CAST(@1 AS VARCHAR), '"', '')))");
}

std::optional<std::string_view> EngineTypeFor(std::string_view type) {
  // The engine's FLOAT has four bytes, and its NUMERIC keeps three decimal places.
  static const std::map<std::string_view, std::string_view> kTypes = {
      {"float", "DOUBLE"},       {"numeric", "DECIMAL(38,10)"}, {"decimal", "DECIMAL(38,10)"},
      {"dec", "DECIMAL(38,10)"}, {"name", "VARCHAR"},           {"jsonb", "JSON"},
      {"unknown", "VARCHAR"}};
  const auto found = kTypes.find(type);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

std::string CatalogNameOf(const std::string& type) {
  if (type == "int") return "int4";
  if (type == "float" || type == "double") return "float8";
  if (type == "decimal" || type == "dec") return "numeric";
  const auto found = std::ranges::find(AllPgTypes(), type, &PgType::sql_name);
  return found == AllPgTypes().end() ? type : std::string(found->name);
}

}  // namespace lakana::pgwire
