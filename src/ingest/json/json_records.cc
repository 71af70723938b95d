#include "ingest/json/json_records.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/encoding.h"
#include "ingest/values/byte_search.h"
#include "ingest/values/scan.h"

namespace lakana::ingest {
namespace {

constexpr int kMaxJsonDepth = 50;
constexpr std::int64_t kMaxRecordValues = 10'000'000;  // Each is held in 72 bytes.

// Consumes the characters of a string that need no escape.
inline std::string_view TakePlain(std::string_view& text) {
  const auto needs_escape = [](ByteVector c) {
    return (c == '"') | (c == '\\') | ((c >= 0) & (c < ' '));
  };
  const std::string_view plain(text.data(),
                               FindByte(text.data(), text.data() + text.size(), needs_escape));
  text.remove_prefix(plain.size());
  return plain;
}

bool TakeJsonDigits(std::string_view& text) {
  const auto count = std::ranges::find_if_not(text, IsDigit) - text.begin();
  text.remove_prefix(count);
  return count > 0;
}

bool IsNumber(std::string_view text) {
  Take(text, '-');
  if (!Take(text, '0') && !TakeJsonDigits(text)) return false;
  if (Take(text, '.') && !TakeJsonDigits(text)) return false;
  if (!Take(text, 'e') && !Take(text, 'E')) return text.empty();
  if (!Take(text, '+')) Take(text, '-');
  return TakeJsonDigits(text) && text.empty();
}

// Consumes `uXXXX`.
std::optional<unsigned> TakeCodeUnit(std::string_view& text) {
  constexpr size_t kLength = 5;
  unsigned unit = 0;
  if (text.size() < kLength || text.front() != 'u' ||
      std::from_chars(text.data() + 1, text.data() + kLength, unit, 16).ptr !=
          text.data() + kLength) {
    return std::nullopt;
  }
  text.remove_prefix(kLength);
  return unit;
}

void AppendJsonString(std::string& out, std::string_view text) {
  out += '"';
  for (out += TakePlain(text); !text.empty(); out += TakePlain(text)) {
    const char c = text.front();
    text.remove_prefix(1);
    if (c == '"' || c == '\\' || c == '\n') {
      out += '\\';
      out += c == '\n' ? 'n' : c;
    } else {
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", static_cast<int>(c));
    }
  }
  out += '"';
}

}  // namespace

void JsonValue::AppendTo(std::string& out) const {
  if (kind == Kind::kNull) {
    out += "null";
  } else if (kind == Kind::kLiteral) {
    out += text;
  } else if (kind == Kind::kString) {
    AppendJsonString(out, text);
  } else {
    out += kind == Kind::kArray ? '[' : '{';
    for (const JsonValue& child : *this) {
      if (&child != this + 1) out += ',';
      if (kind == Kind::kObject) {
        AppendJsonString(out, child.key);
        out += ':';
      }
      child.AppendTo(out);
    }
    out += kind == Kind::kArray ? ']' : '}';
  }
}

JsonReader::JsonReader(const Reading& reading, Place start, const char* end)
    : reading_(reading), rest_(start.at, end), line_(start.line), in_array_(start.in_array) {
  SkipToRecord();
}

[[gnu::always_inline]] inline void JsonReader::SkipSpace() {
  Take(rest_, ' ');
  // Whatever else is skipped starts with one of these, or with a byte that isn't ASCII.
  if (!rest_.empty() && (static_cast<signed char>(rest_.front()) <= ' ' || rest_.front() == '/'))
    SkipLinesAndComments();
}

void JsonReader::SkipToRecord() {
  for (SkipSpace(); Take(rest_, in_array_ ? ']' : '['); SkipSpace()) in_array_ = !in_array_;
}

const JsonValue& JsonReader::Next() {
  const std::string_view start = rest_;
  values_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  record_start_ = place();
  ReadValue({}, 0);
  record_start_.at = nullptr;
  last_record_end_ = rest_.data();
  const JsonValue& record = values_.front();
  if (record.kind != JsonValue::Kind::kObject) {
    reading_.Fail(record.line,
                  fmt::format("{} is not an object, so it has no column names",
                              Show(start.substr(0, start.size() - rest_.size()))),
                  R"(write each row as in `{"id": 1}`, one a line or all in one array)");
  }
  if (in_array_) {
    TakeSeparator(']');
  } else {
    SkipSpace();
    Take(rest_, ',');
  }
  SkipToRecord();
  return record;
}

void JsonReader::ReadValue(std::string_view key, int depth) {
  if (depth > kMaxJsonDepth) {
    reading_.Fail(line_, fmt::format("values are nested more than {} deep", kMaxJsonDepth));
  }
  if (std::ssize(values_) == kMaxRecordValues) {
    reading_.Fail(
        line_, fmt::format("one record has more than {} values", WithThousands(kMaxRecordValues)),
        "write an object for each row, one a line or all in one array");
  }
  JsonValue& value = values_.emplace_back();
  value.line = line_;
  value.key = key;
  if (Take(rest_, '"')) {
    value.kind = JsonValue::Kind::kString;
    value.text = ReadString();
    value.plain.Parse(value.text);
  } else if (Take(rest_, '{')) {
    value.kind = JsonValue::Kind::kObject;
    ReadChildren('}', depth);
  } else if (Take(rest_, '[')) {
    value.kind = JsonValue::Kind::kArray;
    ReadChildren(']', depth);
  } else {
    ReadLiteral(value);
  }
}

void JsonReader::ReadChildren(char close, int depth) {
  const size_t first = values_.size();
  for (SkipSpace(); !Take(rest_, close); TakeSeparator(close)) {
    std::string_view key;
    if (close == '}') {
      if (!Take(rest_, '"')) Expected("a key in double quotes");
      key = ReadString();
      SkipSpace();
      if (!Take(rest_, ':')) Expected("`:`");
      SkipSpace();
    }
    ReadValue(key, depth + 1);
  }
  values_[first - 1].inside = static_cast<std::uint32_t>(values_.size() - first);
}

[[gnu::always_inline]] inline void JsonReader::TakeSeparator(char close) {
  SkipSpace();
  if (!Take(rest_, ',') && !rest_.starts_with(close))
    Expected(close == '}' ? "`,` or `}`" : "`,` or `]`");
  SkipSpace();
}

[[gnu::always_inline]] inline std::string_view JsonReader::ReadString() {
  const std::string_view plain = TakePlain(rest_);
  return Take(rest_, '"') ? plain : ReadEscapedString(plain);
}

std::string_view JsonReader::ReadEscapedString(std::string_view start) {
  std::string& out = unescaped_.emplace_back(start);
  for (; !Take(rest_, '"'); out += TakePlain(rest_)) {
    if (Take(rest_, '\\')) {
      ReadEscape(out);
    } else if (Take(rest_, '\t')) {
      out += '\t';
    } else {
      Expected("the string's closing quote");
    }
  }
  return out;
}

void JsonReader::ReadEscape(std::string& out) {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  if (const size_t at = rest_.empty() ? kLetters.size() : kLetters.find(rest_.front());
      at < kLetters.size()) {
    out += kMeanings[at];
    rest_.remove_prefix(1);
    return;
  }
  const std::optional<unsigned> unit = TakeCodeUnit(rest_);
  if (!unit) Expected("an escape such as `\\\\` or `\\n` after the backslash");
  unsigned code = *unit;
  if (code >= 0xd800 && code < 0xe000) {
    const unsigned low = Take(rest_, '\\') ? TakeCodeUnit(rest_).value_or(0) : 0;
    if (code >= 0xdc00 || low < 0xdc00 || low >= 0xe000) {
      reading_.Fail(line_, fmt::format("`\\u{:04x}` is half of a UTF-16 surrogate pair", code),
                    "remove it; a text was probably cut in the middle of an emoji");
    }
    code = 0x10000 + ((code - 0xd800) << 10U) + (low - 0xdc00);
  }
  std::array<std::uint8_t, 4> bytes{};
  out.append(bytes.begin(),
             bytes.begin() + utf8proc_encode_char(static_cast<int>(code), bytes.data()));
}

void JsonReader::ReadLiteral(JsonValue& value) {
  const auto ends_word = [](ByteVector c) {
    const ByteVector lower = c | ' ';
    return ~(((c >= '0') & (c <= '9')) | ((lower >= 'a') & (lower <= 'z')) | (c == '-') |
             (c == '+') | (c == '.'));
  };
  const std::string_view word(rest_.data(),
                              FindByte(rest_.data(), rest_.data() + rest_.size(), ends_word));
  value.plain.Parse(word);
  if (!value.plain.IsNumber() && word != "null" && word != "true" && word != "false" &&
      !IsNumber(word) && word != "NaN" && word != "Infinity" && word != "-Infinity") {
    Expected("a value");
  }
  value.kind = word == "null" ? JsonValue::Kind::kNull : JsonValue::Kind::kLiteral;
  value.text = word;
  rest_.remove_prefix(word.size());
}

void JsonReader::SkipLinesAndComments() {
  while (!rest_.empty()) {
    const char c = rest_.front();
    if (c == ' ' || c == '\t') {
      rest_.remove_prefix(1);
    } else if (c == '\n' || c == '\r' || (c == '/' && rest_.starts_with("//"))) {
      TakeLine(rest_);
      if (!rest_.empty()) ++line_;
    } else if (c == '/' && rest_.starts_with("/*")) {
      const size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) Expected("the end of the comment");
      line_ += CountLineEnds(rest_.substr(0, end));
      rest_.remove_prefix(end + 2);
    } else if (!Take(rest_, "\ufeff")) {  // Files joined end to end keep their BOMs.
      return;
    }
  }
}

void JsonReader::Expected(std::string_view what) const {
  std::string within;
  if (record_start_.at != nullptr && record_start_.line < line_) {
    std::string_view below(record_start_.at, rest_.data() + rest_.size());
    const std::string_view first_line = TakeLine(below);
    // A line that is cut off swallows at most the next record, as a value.
    if (!in_array_ && below.starts_with('{') && line_ <= record_start_.line + 2 &&
        (rest_.empty() || (rest_.starts_with('{') && CountLineEnds({rest_.data() - 1, 1}) == 1))) {
      reading_.Fail(
          record_start_.line,
          fmt::format("the JSON is cut short: the object {} is never closed", Show(first_line)),
          "complete the line, or remove it");
    }
    within = fmt::format(", in the object that begins on line {}", record_start_.line);
  }
  if (rest_.empty()) {
    reading_.Fail(line_, fmt::format("the JSON is cut short: expected {}{}", what, within),
                  "check that the export that made the file ran to its end");
  }
  std::string_view rest = rest_;
  const std::string_view found = TakeLine(rest);
  reading_.Fail(line_, fmt::format("this is not JSON: expected {}, but found {}{}", what,
                                   found.empty() ? "the end of the line" : Show(found), within));
}

}  // namespace lakana::ingest
