#include "engine/sql/typed_names.h"

#include <algorithm>

#include "base/text.h"
#include "engine/sql/quote.h"
#include "engine/sql/tokens.h"

namespace lakana::engine {

bool IsReservedWord(std::string_view word) {
  static const std::vector<std::string> kWords = Split(
      "all analyse analyze and anti any array as asc asof asymmetric at authorization binary both "
      "by case cast check collate collation column concurrently constraint create cross default "
      "deferrable desc describe distinct do else end except false fetch for foreign freeze from "
      "full glob group having ilike in initially inner intersect into is isnull join lambda "
      "lateral leading left like limit natural not notnull null offset on only or order outer "
      "overlaps pivot pivot_longer pivot_wider placing positional primary qualify references "
      "returning right select semi show similar some summarize symmetric table tablesample then to "
      "trailing true union unique unpack unpivot using variadic verbose when where window with",
      ' ');
  return std::ranges::binary_search(kWords, AsciiLower(word));
}

std::string AsTyped(const std::string& name) {
  const bool is_plain = !name.empty() && (name[0] < '0' || name[0] > '9') &&
                        std::ranges::all_of(name, IsWordByte) && !IsReservedWord(name);
  return is_plain ? name : QuoteName(EscapeControls(name));
}

std::string TableAsTyped(const std::string& name) {
  std::vector<std::string> parts = Split(name, '.');
  std::ranges::transform(parts, parts.begin(), AsTyped);
  return Join(parts, ".");
}

bool Completes(std::string_view name, std::string_view typed) {
  return FoldName(ReplaceAll(name, "\"", "")).starts_with(FoldName(ReplaceAll(typed, "\"", "")));
}

}  // namespace lakana::engine
