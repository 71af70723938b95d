#include "dbt/assets/cursor_filter.h"

#include <map>

#include "base/text.h"
#include "dbt/jinja/alignment.h"
#include "dbt/sql_text.h"

namespace lakana::dbt {
namespace {

class CursorParser {
 public:
  explicit CursorParser(const std::string& text) : sql_(TokensOf(text)) {}

  std::optional<CursorFilter> Parse() {
    if (!Take("WHERE") && !Take("AND")) return std::nullopt;
    for (; !Take(">"); ++at_) {
      if (at_ >= sql_.tokens.size() || sql_.Is(at_, "OR") || sql_.Is(at_, "AND") ||
          sql_.Is(at_, "<"))
        return std::nullopt;
    }
    filter_.takes_ties = Take("=");
    if (!TakeBound() || at_ != sql_.tokens.size()) return std::nullopt;
    return filter_;
  }

 private:
  bool Take(std::string_view word) {
    if (!sql_.Is(at_, word)) return false;
    ++at_;
    return true;
  }

  std::optional<std::string> TakeColumn() {
    while (sql_.Is(at_ + 1, ".")) at_ += 2;
    return AsColumnName(sql_.Text(at_++));
  }

  // Takes `max(key)` inside any of a subquery, a `coalesce` and a subtraction.
  bool TakeBound() {
    const size_t closing = ClosingOf(sql_, sql_.Is(at_, "(") ? at_ : at_ + 1);
    if (Take("MAX")) {
      const std::optional<std::string> key = Take("(") ? TakeColumn() : std::nullopt;
      if (!key || !Take(")")) return false;
      filter_.key = *key;
    } else if (Take("COALESCE")) {
      if (!Take("(") || !TakeBound() || !Take(",")) return false;
      filter_.has_fallback = true;
      at_ = closing + 1;
    } else {
      if (!Take("(") || !Take("SELECT") || !TakeBound() || !Take("FROM") ||
          sql_.Text(at_++) != kOwnTable)
        return false;
      Take("AS");
      if (at_ + 1 < closing) return false;  // Only an alias may follow.
      at_ = closing + 1;
    }
    return !Take("-") || TakeLookback();
  }

  bool TakeLookback() {
    static const std::map<std::string, int64_t> kSeconds = {
        {"second", 1}, {"minute", 60}, {"hour", 3600}, {"day", 86400}, {"week", 604800}};
    constexpr int64_t kMost = 1'000'000'000;
    const bool is_interval = Take("INTERVAL");
    std::vector<std::string> words = Split(AsciiLower(Trim(sql_.Name(at_++))), ' ');
    const std::optional<int64_t> number = ParseInteger(words.empty() ? "" : words[0]);
    if (!number || *number < 0 || *number > kMost) return false;
    if (!is_interval) {
      filter_.number_back += *number;
      return words.size() == 1;
    }
    if (words.size() == 1) words.push_back(AsciiLower(sql_.Text(at_++)));
    if (words[1].ends_with('s')) words[1].pop_back();
    if (words.size() != 2 || !kSeconds.contains(words[1])) return false;
    filter_.seconds_back += *number * kSeconds.at(words[1]);
    return true;
  }

  const engine::TokenizedSql sql_;
  size_t at_ = 0;
  CursorFilter filter_;
};

}  // namespace

std::optional<CursorFilter> ParseCursorFilter(const std::string& text) {
  return CursorParser(text).Parse();
}

}  // namespace lakana::dbt
