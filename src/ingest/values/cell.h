// One value of a text file, before it has a type.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ingest/choices.h"
#include "ingest/values/scan.h"

namespace lakana::ingest {

struct Cell {
  // What the file's syntax tells about the value.
  enum class Kind : std::uint8_t {
    kBare,    // CSV without quotes: it may be anything, and padded.
    kQuoted,  // CSV in quotes: it may be anything.
    kString,  // A JSON string, or text in a sheet. It is a number only if the user says so.
    kLiteral  // A number, `true` or `false` in JSON or in a sheet.
  };

  std::string_view text;
  Kind kind = Kind::kBare;

  bool IsBlank() const { return text.empty() || (MayPad(text.front()) && Unpadded(text).empty()); }
  // REQUIRES: the text isn't empty.
  bool MayBePadded() const {
    return kind == Kind::kBare && (MayPad(text.front()) || MayPad(text.back()));
  }

  // Whether it is NULL in a column of any type.
  bool IsNull(const Choices& choices) const {
    if (kind == Kind::kBare && (choices.trim ? IsBlank() : text.empty())) return true;
    return !choices.null_text.empty() &&
           std::ranges::find(choices.null_text, Unpadded(text)) != choices.null_text.end();
  }
};

// `NA` and the like, which mean NULL except among text.
inline bool IsMissingMark(std::string_view text) {
  if (text.size() > 4 || text.empty() || IsDigit(text.front())) return false;
  return IsWord(text, "na") || IsWord(text, "n/a") || IsWord(text, "null") ||
         IsWord(text, "none") || text == "#N/A" || text == "<NA>" || text == "NaT" || text == "\\N";
}

inline std::optional<bool> ParseTrueOrFalse(std::string_view text) {
  if (IsWord(text, "true")) return true;
  return IsWord(text, "false") ? std::optional(false) : std::nullopt;
}

}  // namespace lakana::ingest
