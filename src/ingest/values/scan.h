// Small steps over text, inline because they run for every cell. `Take...` consumes what it finds.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

namespace lakana::ingest {

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
inline bool IsLetter(char c) { return Lower(c) >= 'a' && Lower(c) <= 'z'; }

// Whether `text` is the lower-case `word`, in any case.
inline bool IsWord(std::string_view text, std::string_view word) {
  return text.size() == word.size() && std::ranges::equal(text, word, {}, Lower);
}

inline bool Take(std::string_view& text, char c) {
  if (text.empty() || text.front() != c) return false;
  text.remove_prefix(1);
  return true;
}

inline bool Take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

inline bool TakeWord(std::string_view& text, std::string_view word) {
  if (!IsWord(text.substr(0, word.size()), word)) return false;
  text.remove_prefix(word.size());
  return true;
}

// Consumes up to `most` digits, provided that there are at least `least`.
inline std::optional<int> TakeInteger(std::string_view& text, size_t least, size_t most) {
  int value = 0;
  size_t count = 0;
  for (; count < most && count < text.size() && IsDigit(text[count]); ++count) {
    value = (value * 10) + (text[count] - '0');
  }
  if (count < least) return std::nullopt;
  text.remove_prefix(count);
  return value;
}

// Whether the byte may be a part of the padding that Unpadded removes.
inline bool MayPad(char c) { return c == ' ' || c == '\t' || c == '\xc2' || c == '\xa0'; }

// Returns `text` without the spaces, tabs and no-break spaces around it.
inline std::string_view Unpadded(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  while (Take(text, ' ') || Take(text, '\t') || Take(text, kNoBreakSpace)) {
  }
  while (true) {
    if (text.ends_with(' ') || text.ends_with('\t')) {
      text.remove_suffix(1);
    } else if (text.ends_with(kNoBreakSpace)) {
      text.remove_suffix(kNoBreakSpace.size());
    } else {
      return text;
    }
  }
}

}  // namespace lakana::ingest
