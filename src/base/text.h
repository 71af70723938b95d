// Strings, which are UTF-8 everywhere.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lakana {

inline constexpr size_t kNoPosition = std::string_view::npos;

std::string_view Trim(std::string_view text);
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);
std::string AsciiLower(std::string_view text);
std::string AsciiUpper(std::string_view text);

// The whole of `text` as a decimal integer.
std::optional<std::int64_t> ParseInteger(std::string_view text);

// "1 row", "1,200 rows".
std::string Count(std::int64_t count, std::string_view noun);
std::string WithThousands(std::int64_t number);

// The offset of the first byte that isn't valid UTF-8.
std::optional<std::size_t> FindInvalidUtf8(std::string_view text);
std::size_t CountCharacters(std::string_view text);
// The first `characters` code points.
std::string_view Prefix(std::string_view text, std::size_t characters);
// Cells on a terminal.
std::size_t DisplayWidth(std::string_view text);
// Spells out control characters and invalid bytes, so that they can't drive a terminal.
std::string EscapeControls(std::string_view text, bool keep_layout = false);

// Equal for table and namespace names that differ only in case or Unicode normalization.
std::string FoldName(std::string_view name);
// Likewise for columns, but letter by letter: `Maße` and `Masse` stay apart.
std::string FoldColumn(std::string_view name);
// Whether `FoldName(name) < key`, mostly without making that.
bool FoldsBefore(std::string_view name, std::string_view key);

// "did you mean `x`?" for the closest candidate, or "" if none is close.
std::string Suggest(std::string_view name, const std::vector<std::string>& candidates);
// For one list of problems, since each is a pass over all candidates.
inline constexpr std::size_t kMostSuggestions = 100;

// A source file as editors save it (a BOM, UTF-16, CRLF or CR), as UTF-8 with LF.
// Throws kInvalid, at its line of `path`, for bytes that are no text.
std::string DecodeSource(std::string_view bytes, const std::string& path);

}  // namespace lakana
