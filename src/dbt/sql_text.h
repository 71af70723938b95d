// Small edits to compiled SQL, which keep its layout and its comments.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/parsed_query.h"
#include "engine/sql/tokens.h"

namespace lakana::dbt {

// dbt puts an ephemeral model into each reader, as a CTE with this before its name.
inline constexpr const char* kEphemeralPrefix = "__dbt__cte__";

bool IsSpace(char c);
bool IsDigits(std::string_view text);

// SQL with an open quote has no tokens, and so gets no edits. Validation then reports it.
engine::TokenizedSql TokensOf(std::string_view sql);
// Returns the index of the parenthesis that closes token `open`, or the number of tokens.
std::size_t ClosingOf(const engine::TokenizedSql& sql, std::size_t open);
// An edit that overlaps an earlier one is skipped.
std::string Edited(std::string_view sql, std::vector<engine::TextEdit> edits);

// Returns the column's name if `sql` is only that.
std::optional<std::string> AsColumnName(std::string_view sql);

std::string WithoutEphemeralCtes(const std::string& compiled);
// Removes the blank lines that Jinja leaves, spaces at the ends of lines, and a final semicolon.
std::string Tidied(const std::string& sql);
// Returns the SQL without its comments and line breaks, for a message.
std::string OnOneLine(std::string_view sql);
// Returns the start of the line that holds `offset`, or of an earlier one if that start is inside a
// string or a comment.
std::size_t StartOfLine(const std::string& sql, std::size_t offset);
// Returns `before`, the query in parentheses, and `after`.
std::string Wrapped(std::string_view before, std::string_view query, std::string_view after = {});

// `'orders.csv'`, or a call such as `read_csv('orders.csv', delim = ';')`.
struct FileRead {
  std::string function;  // In lower case. Empty for a bare path.
  std::string path;
  std::map<std::string, std::string> options;  // Each value as SQL, by its name in lower case.

  // Returns SQL that reads `file` in the same way.
  std::string Reading(const std::string& file) const;
};

std::optional<FileRead> ParseFileRead(std::string_view relation);
// Returns the text of each FileRead that the query has after FROM or JOIN.
std::vector<std::string> FindFileReads(std::string_view query);

}  // namespace lakana::dbt
