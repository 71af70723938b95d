#include "lsp/protocol/positions.h"

#include <algorithm>

#include "base/formats/encoding.h"
#include "base/json.h"
#include "base/text.h"

namespace lakana::lsp {
namespace {

bool ContinuesCharacter(char c) { return (static_cast<uint8_t>(c) & 0xC0) == 0x80; }

size_t CountUnits(std::string_view text, Encoding encoding) {
  if (encoding == Encoding::kUtf8) return text.size();
  const auto starts_pair = [](char c) { return static_cast<uint8_t>(c) >= 0xF0; };
  return text.size() - std::ranges::count_if(text, ContinuesCharacter) +
         (encoding == Encoding::kUtf16 ? std::ranges::count_if(text, starts_pair) : 0);
}

}  // namespace

Position PositionFromJson(const Json& json) {
  return {json.at("line").get<size_t>(), json.at("character").get<size_t>()};
}

size_t OffsetIn(std::string_view text, Position position, Encoding encoding) {
  size_t at = 0;
  for (size_t line = 0; line < position.line; ++line) {
    at = text.find_first_of("\r\n", at);
    if (at == kNoPosition) return text.size();
    at += text.substr(at).starts_with("\r\n") ? 2 : 1;
  }
  for (size_t units = 0; at < text.size() && text[at] != '\r' && text[at] != '\n';) {
    size_t next = at + 1;
    while (next < text.size() && ContinuesCharacter(text[next])) ++next;
    units += CountUnits(text.substr(at, next - at), encoding);
    if (units > position.character) break;
    at = next;
  }
  return at;
}

EditorText::EditorText(std::string_view typed, Encoding encoding) : encoding_(encoding) {
  for (; typed.starts_with(kUtf8Bom); typed.remove_prefix(kUtf8Bom.size()))
    mark_units_ += CountUnits(kUtf8Bom, encoding);
  text_ = ReplaceAll(ReplaceAll(typed, "\r\n", "\n"), "\r", "\n");
  for (size_t at = text_.find('\n'); at != kNoPosition; at = text_.find('\n', at + 1))
    line_starts_.push_back(at + 1);
}

size_t EditorText::OffsetOf(Position position) const {
  if (position.line == 0) position.character -= std::min(position.character, mark_units_);
  return OffsetIn(text_, position, encoding_);
}

size_t EditorText::OffsetOf(const Location& location) const {
  const auto from_zero = [](int number) { return static_cast<size_t>(std::max(number - 1, 0)); };
  return OffsetIn(text_, {from_zero(location.line), from_zero(location.column)}, Encoding::kUtf32);
}

Span EditorText::LineAt(size_t offset) const {
  return {*std::prev(std::ranges::upper_bound(line_starts_, offset)),
          std::min(text_.find('\n', offset), text_.size())};
}

Json EditorText::RangeOf(Span span) const {
  return {{"start", PositionOf(span.begin)}, {"end", PositionOf(span.end)}};
}

Json EditorText::PositionOf(size_t offset) const {
  offset = std::min(offset, text_.size());
  while (offset < text_.size() && ContinuesCharacter(text_[offset])) ++offset;
  const size_t line = std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin() - 1;
  const size_t units = CountUnits(TextOf({line_starts_[line], offset}), encoding_);
  return {{"line", line}, {"character", units + (line == 0 ? mark_units_ : 0)}};
}

}  // namespace lakana::lsp
