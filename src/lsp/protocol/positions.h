// Converts between the protocol's lines and characters, and the compiler's places and offsets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json_fwd.h"

namespace lakana::lsp {

// The unit in which a position counts its characters.
enum class Encoding : std::uint8_t { kUtf8, kUtf16, kUtf32 };

// Both members count from 0.
struct Position {
  std::size_t line = 0;
  std::size_t character = 0;
};

Position PositionFromJson(const Json& json);

// Bytes [begin, end) of a text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// Lines may end in LF, CRLF or CR. A position past the end of its line, or of the text, means that
// end.
std::size_t OffsetIn(std::string_view text, Position position, Encoding encoding);

// A file's text as the compiler sees it, with LF and no byte order mark, and with positions as the
// editor counts them.
class EditorText {
 public:
  EditorText(std::string_view typed, Encoding encoding);

  const std::string& text() const { return text_; }
  std::string_view TextOf(Span span) const {
    return std::string_view(text_).substr(span.begin, span.end - span.begin);
  }

  std::size_t OffsetOf(Position position) const;
  // A location without a column means the start of its line.
  std::size_t OffsetOf(const Location& location) const;
  // Returns the line that holds `offset`, without its LF.
  Span LineAt(std::size_t offset) const;
  Json RangeOf(Span span) const;

 private:
  Json PositionOf(std::size_t offset) const;

  Encoding encoding_;
  std::string text_;
  std::size_t mark_units_ = 0;  // The editor counts a byte order mark if it sent one.
  std::vector<std::size_t> line_starts_ = {0};
};

}  // namespace lakana::lsp
