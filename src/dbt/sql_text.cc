#include "dbt/sql_text.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/sql/quote.h"

namespace lakana::dbt {
namespace {

using engine::Token;
using engine::TokenizedSql;

bool IsDataPath(const std::string& path) {
  const std::vector<std::string> parts = Split(AsciiLower(path), '.');
  return std::any_of(parts.begin() + 1, parts.end(), [](const std::string& part) {
    return part == "csv" || part == "tsv" || part == "parquet" || part == "json" ||
           part == "jsonl" || part == "ndjson";
  });
}

bool IsFileReader(const std::string& name) {
  return name == "read_csv" || name == "read_csv_auto" || name == "read_parquet" ||
         name == "parquet_scan" || name == "read_json" || name == "read_json_auto" ||
         name == "read_ndjson" || name == "read_ndjson_auto";
}

}  // namespace

bool IsSpace(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

bool IsDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == kNoPosition;
}

TokenizedSql TokensOf(std::string_view sql) {
  try {
    return engine::Tokenize(sql);
  } catch (const Error&) {
    return {std::string(sql)};
  }
}

size_t ClosingOf(const TokenizedSql& sql, size_t open) {
  int depth = 0;
  for (size_t i = open; i < sql.tokens.size(); ++i) {
    if (sql.Is(i, "(") || sql.Is(i, "[") || sql.Is(i, "{")) ++depth;
    if ((sql.Is(i, ")") || sql.Is(i, "]") || sql.Is(i, "}")) && --depth == 0) return i;
  }
  return sql.tokens.size();
}

std::string Edited(std::string_view sql, std::vector<engine::TextEdit> edits) {
  std::ranges::stable_sort(edits, {}, [](auto& edit) { return std::pair(edit.begin, edit.end); });
  std::string text;
  size_t at = 0;
  for (const engine::TextEdit& edit : edits) {
    if (edit.begin < at) continue;
    text.append(sql.substr(at, edit.begin - at)).append(edit.text);
    at = edit.end;
  }
  return text.append(sql.substr(at));
}

std::optional<std::string> AsColumnName(std::string_view sql) {
  const TokenizedSql name = TokensOf(sql);
  if (name.tokens.size() != 1 || IsDigits(name.Text(0).substr(0, 1))) return std::nullopt;
  const Token::Kind kind = name.tokens[0].kind;
  if (kind != Token::Kind::kWord && kind != Token::Kind::kQuotedName) return std::nullopt;
  return name.Name(0);
}

std::string WithoutEphemeralCtes(const std::string& compiled) {
  // dbt 2 also puts the reader's own query in parentheses.
  std::string sql =
      ReplaceAll(ReplaceAll(compiled, "--EPHEMERAL-SELECT-WRAPPER-START\nselect * from (", ""),
                 "--EPHEMERAL-SELECT-WRAPPER-END\n)", "");
  const TokenizedSql query = TokensOf(sql);
  for (size_t with = 0; with < query.tokens.size(); ++with) {
    if (!query.Is(with, "WITH")) continue;
    const size_t first = with + (query.Is(with + 1, "RECURSIVE") ? 2 : 1);
    size_t next = first;
    while (query.Text(next).starts_with(kEphemeralPrefix) && query.Is(next + 1, "AS")) {
      const size_t closing = ClosingOf(query, next + 2);
      if (closing == query.tokens.size()) return sql;
      if (!query.Is(closing + 1, ","))
        return Edited(sql, {{query.tokens[with].begin, query.tokens[closing].end, ""}});
      next = closing + 2;
    }
    if (next > first)
      return Edited(sql, {{query.tokens[first - 1].end, query.tokens[next - 1].end, ""}});
  }
  return sql;
}

std::string Tidied(const std::string& sql) {
  const TokenizedSql query = TokensOf(sql);
  if (query.tokens.empty()) return sql;
  std::vector<engine::TextEdit> edits;
  if (query.Is(query.tokens.size() - 1, ";"))
    edits.push_back({query.tokens.back().begin, query.tokens.back().end, ""});
  for (size_t begin = 0; begin < sql.size(); ++begin) {
    if (!IsSpace(sql[begin])) continue;
    size_t end = begin;
    while (end < sql.size() && IsSpace(sql[end])) ++end;
    const size_t next = query.IndexAt(begin);
    const std::string_view gap = std::string_view(sql).substr(begin, end - begin);
    if ((next == 0 || query.tokens[next - 1].end <= begin) && gap.find('\n') != kNoPosition) {
      // An author's blank line is empty, while that of an indented Jinja tag keeps its spaces.
      const bool has_blank_line = ReplaceAll(gap, "\r", "").find("\n\n") != kNoPosition;
      edits.push_back({begin, begin + gap.rfind('\n'), has_blank_line ? "\n" : ""});
    }
    begin = end;
  }
  return std::string(Trim(Edited(sql, std::move(edits)))) + "\n";
}

std::string OnOneLine(std::string_view sql) {
  const TokenizedSql query = TokensOf(sql);
  std::string line;
  for (size_t i = 0; i < query.tokens.size(); ++i) {
    if (i > 0 && query.tokens[i - 1].end < query.tokens[i].begin) line += ' ';
    line += query.Text(i);
  }
  return ReplaceAll(line, "\n", " ");
}

size_t StartOfLine(const std::string& sql, size_t offset) {
  while (offset > 0) {
    offset = sql.rfind('\n', offset - 1);
    if (offset == kNoPosition) break;
    if (!TokensOf(sql.substr(0, offset + 1) + "x").tokens.empty()) return offset + 1;
  }
  return 0;
}

std::string Wrapped(std::string_view before, std::string_view query, std::string_view after) {
  return fmt::format("{} (\n{}\n){}\n", before, Trim(query), after);
}

std::string FileRead::Reading(const std::string& file) const {
  std::string arguments = engine::QuoteText(file);
  if (function.empty()) return arguments;
  for (const auto& [name, value] : options) arguments += fmt::format(", {} = {}", name, value);
  return fmt::format("{}({})", function, arguments);
}

std::optional<FileRead> ParseFileRead(std::string_view relation) {
  const TokenizedSql sql = TokensOf(relation);
  const size_t count = sql.tokens.size();
  if (count == 1 && sql.Text(0).starts_with('\'')) return FileRead{"", sql.Name(0)};
  FileRead read{AsciiLower(sql.Text(0)), sql.Name(2)};
  if (!IsFileReader(read.function) || !sql.Is(1, "(") || !sql.Text(2).starts_with('\'') ||
      ClosingOf(sql, 1) + 1 != count)
    return std::nullopt;
  for (size_t at = 3; at + 1 < count;) {
    const size_t equals = at + (sql.Is(at + 2, ":") ? 3 : 2);
    const size_t value = equals + (sql.Is(equals + 1, ">") ? 2 : 1);
    if (!sql.Is(at, ",") || !sql.Is(equals, "=") || value + 1 >= count) return std::nullopt;
    size_t end = value;
    while (end + 1 < count && !sql.Is(end, ","))
      end = 1 +
            (sql.Is(end, "(") || sql.Is(end, "[") || sql.Is(end, "{") ? ClosingOf(sql, end) : end);
    if (end == value || end >= count) return std::nullopt;
    const size_t begin = sql.tokens[value].begin;
    read.options[AsciiLower(sql.Text(at + 1))] =
        sql.text.substr(begin, sql.tokens[end - 1].end - begin);
    at = end;
  }
  return read;
}

std::vector<std::string> FindFileReads(std::string_view query) {
  const TokenizedSql sql = TokensOf(query);
  std::vector<std::string> reads;
  for (size_t i = 1; i < sql.tokens.size(); ++i) {
    if (!sql.Is(i - 1, "FROM") && !sql.Is(i - 1, "JOIN")) continue;
    if (i > 1 && sql.Is(i - 2, "DISTINCT")) continue;
    const size_t last = sql.Is(i + 1, "(") ? ClosingOf(sql, i + 1) : i;
    if (last == sql.tokens.size()) continue;
    std::string text =
        sql.text.substr(sql.tokens[i].begin, sql.tokens[last].end - sql.tokens[i].begin);
    if (const auto read = ParseFileRead(text); read && (last > i || IsDataPath(read->path)))
      reads.push_back(std::move(text));
  }
  return reads;
}

}  // namespace lakana::dbt
