#include "engine/sql/quote.h"

#include "base/text.h"

namespace lakana::engine {

std::string QuoteName(std::string_view name) { return '"' + ReplaceAll(name, "\"", "\"\"") + '"'; }

std::string QuoteTable(std::string_view name) { return ReplaceAll(QuoteName(name), ".", "\".\""); }

std::string QuoteText(std::string_view text) { return '\'' + ReplaceAll(text, "'", "''") + '\''; }

std::string QuoteFile(const std::filesystem::path& path) {
  std::string pattern;
  for (const char c : path.native()) {
    pattern += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  }
  return QuoteText(pattern);
}

}  // namespace lakana::engine
