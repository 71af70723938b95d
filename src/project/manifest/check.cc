#include "project/manifest/check.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "ingest/values/times.h"

namespace lakana::project {
namespace {

// In the order of CheckKind.
constexpr std::array<std::string_view, 7> kCheckKinds = {
    "sql", "not_null", "unique", "accepted_values", "references", "expression", "fresh"};

std::string From(const std::string& table) {
  return fmt::format("FROM {} AS {}", engine::QuoteTable(table), engine::QuoteName(table));
}

// Qualifies the column, since a bare name that the table lacks may still mean something, such as
// `user` or an outer query's column.
std::string Column(const CheckedTable& table, const std::string& column) {
  const bool is_whole = std::ranges::any_of(
      table.columns, [&](auto& each) { return FoldColumn(each.name) == FoldColumn(column); });
  return engine::QuoteName(table.name) + "." +
         (is_whole ? engine::QuoteName(column) : engine::QuoteTable(column));
}

std::string JoinColumns(const CheckedTable& table, const Check& check, std::string_view between) {
  std::vector<std::string> columns;
  columns.reserve(check.columns.size());
  for (const std::string& column : check.columns) columns.push_back(Column(table, column));
  return Join(columns, between);
}

std::string HasKey(const CheckedTable& table, const Check& check) {
  return JoinColumns(table, check, " IS NOT NULL AND ") + " IS NOT NULL";
}

bool IsFinerThanMicroseconds(std::string_view text) {
  const auto moment = ingest::ParseMoment(Trim(text), ingest::DateOrder::kYearFirst);
  return moment && moment->too_fine;
}

// Each accepted value is cast to the column's type. A match doesn't count if it relies on that cast
// having cut digits off.
std::string IsAccepted(const std::string& value, const std::vector<std::string>& accepted) {
  std::vector<std::string> plain;
  std::vector<std::string> tests;
  for (const std::string& text : accepted) {
    const std::string literal = engine::QuoteText(text);
    if (const int64_t decimals = DecimalsOf(text); decimals > 0) {
      tests.push_back(
          fmt::format("{0} = {1} AND (NOT regexp_matches(typeof({0}), 'INT|DECIMAL') OR "
                      "length(rtrim(split_part(CAST({0} AS VARCHAR), '.', 2), '0')) = {2})",
                      value, literal, decimals));
    } else if (IsFinerThanMicroseconds(text)) {
      tests.push_back(fmt::format("{0} = {1} AND typeof({0}) = 'VARCHAR'", value, literal));
    } else if (text.find(':') != std::string::npos) {
      tests.push_back(
          fmt::format("{0} = {1} AND (typeof({0}) <> 'DATE' OR TRY_CAST({1} AS TIMESTAMP) = "
                      "TRY_CAST(CAST({0} AS VARCHAR) AS TIMESTAMP))",
                      value, literal));
    } else {
      plain.push_back(literal);
    }
  }
  if (!plain.empty()) tests.push_back(fmt::format("{} IN ({})", value, Join(plain, ", ")));
  return Join(tests, " OR ");
}

// Returns the condition for a bad row. It is for the short forms that judge each row by itself.
std::string IsBad(const CheckedTable& table, const Check& check) {
  const std::string value = Column(table, check.columns.at(0));
  if (check.kind == CheckKind::kNotNull) return value + " IS NULL";
  if (check.kind == CheckKind::kReferences) {
    // A plain name that the other table lacks would be looked for, and reported, in the outer one.
    return fmt::format(
        "{0} IS NOT NULL AND {0} NOT IN (SELECT k FROM (SELECT COLUMNS([{1}]) {2}) keys(k) WHERE "
        "k IS NOT NULL)",
        value, engine::QuoteText(check.values.at(0)), From(check.inputs.at(0).name));
  }
  return fmt::format("NOT ({})", IsAccepted(value, check.values));
}

}  // namespace

int64_t DecimalsOf(std::string_view text) {
  const std::string number = ReplaceAll(AsciiLower(Trim(text)), "_", "");
  const size_t mark = number.find('e');
  const std::string digits = number.substr(0, mark);
  const auto exponent =
      mark == std::string::npos ? 0 : ParseInteger(ReplaceAll(number.substr(mark + 1), "+", ""));
  const size_t last = digits.find_last_of("123456789");
  if (!exponent || *exponent < -999 || *exponent > 999 || last == std::string::npos ||
      digits.find_first_not_of("+-.0123456789") != std::string::npos) {
    return 0;
  }
  const auto place =
      static_cast<int64_t>(last) - static_cast<int64_t>(std::min(digits.find('.'), digits.size()));
  return std::max<int64_t>(place + (place < 0 ? 1 : 0) - *exponent, 0);
}

bool Check::MayNameStructField() const {
  return std::ranges::any_of(columns, [](auto& name) { return name.find('.') != kNoPosition; });
}

std::string_view KindName(CheckKind kind) { return kCheckKinds.at(static_cast<size_t>(kind)); }

std::string BadRowsSql(const CheckedTable& table, const Check& check) {
  // As with SQL's CHECK, a row for which the expression is NULL passes.
  if (check.kind == CheckKind::kExpression) {
    return fmt::format("SELECT * FROM {} WHERE NOT ({}\n)", engine::QuoteTable(table.name),
                       check.values.at(0));
  }
  if (check.kind == CheckKind::kFresh) {
    return fmt::format(
        "SELECT max({0}) AS newest {1} HAVING max({0}) IS NULL OR max({0}) < now() - "
        "to_seconds({2})",
        Column(table, check.columns.at(0)), From(table.name), check.values.at(0));
  }
  if (check.kind != CheckKind::kUnique)
    return fmt::format("SELECT * {} WHERE {}", From(table.name), IsBad(table, check));
  return fmt::format(
      "SELECT * {0} WHERE {1} QUALIFY count(*) OVER (PARTITION BY {2}) > 1 ORDER BY {2}, "
      "COLUMNS(*)",
      From(table.name), HasKey(table, check), JoinColumns(table, check, ", "));
}

std::string SharedScanSql(const CheckedTable& table, const std::vector<const Check*>& checks) {
  std::vector<std::string> counts;
  for (const Check* check : checks) {
    if (check->kind != CheckKind::kUnique) {
      counts.push_back(fmt::format("count(CASE WHEN {} THEN 1 END)", IsBad(table, *check)));
      continue;
    }
    std::string key = JoinColumns(table, *check, ", ");
    if (check->columns.size() > 1)
      key = fmt::format("CASE WHEN {} THEN row({}) END", HasKey(table, *check), key);
    counts.push_back(fmt::format("count({0}) - count(DISTINCT {0})", key));
  }
  return fmt::format("SELECT {} {}", Join(counts, ", "), From(table.name));
}

Json ToJson(const Check& check) {
  Json json = {{"name", check.name},
               {"kind", KindName(check.kind)},
               {"path", check.path},
               {"line", check.line},
               {"inputs", Json::array()}};
  for (const Input& input : check.inputs)
    json["inputs"].push_back({input.name, input.line, input.column});
  if (check.IsShort()) {
    json["columns"] = check.columns;
    json["values"] = check.values;
  } else {
    json["description"] = check.description;
    json["hash"] = check.hash;
    json["sql_offset"] = check.sql_offset;
  }
  if (!check.subject.empty()) json["subject"] = check.subject;
  if (!check.whole_names.empty()) json["whole_names"] = check.whole_names;
  if (check.SharesScan() && check.blocks) return json;
  json["blocks"] = check.blocks;
  json["code_hash"] = check.code_hash;
  json["unsteady"] = check.volatile_call;
  json["variables"] = check.variables;
  json["macros"] = check.macros;
  return json;
}

Check CheckFromJson(const Json& json) {
  using Texts = std::vector<std::string>;
  const auto* kind = std::ranges::find(kCheckKinds, json.at("kind").get<std::string>());
  if (kind == kCheckKinds.end()) throw Error(ErrorKind::kCorrupt, "a deploy's manifest is damaged");
  Check check{.name = json.at("name"),
              .kind = static_cast<CheckKind>(kind - kCheckKinds.begin()),
              .path = json.at("path"),
              .line = json.at("line"),
              .description = json.value("description", ""),
              .blocks = json.value("blocks", true),
              .hash = json.value("hash", ""),
              .sql_offset = json.value("sql_offset", size_t{0}),
              .code_hash = json.value("code_hash", ""),
              .volatile_call = json.value("unsteady", ""),
              .variables = json.value("variables", Texts()),
              .macros = json.value("macros", Texts()),
              .whole_names = json.value("whole_names", engine::WholeNames()),
              .columns = json.value("columns", Texts()),
              .values = json.value("values", Texts()),
              .subject = json.value("subject", "")};
  for (const Json& input : json.at("inputs"))
    check.inputs.push_back({input.at(0), input.at(1), input.at(2)});
  return check;
}

}  // namespace lakana::project
