#include "pgwire/sql/strings.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/text.h"
#include "pgwire/protocol/sql_error.h"
#include "pgwire/values/parameters.h"
#include "pgwire/values/types.h"

namespace lakana::pgwire {
namespace {

Error BadEscape() {
  return SqlError(sqlstate::kCharacterNotInRepertoire,
                  "an escape in a string gives no valid character",
                  "write it as \\uXXXX or \\UXXXXXXXX");
}

// Takes from `least` to `most` digits.
std::optional<uint32_t> TakeNumber(std::string_view& text, int base, size_t least, size_t most) {
  uint32_t number = 0;
  const char* first = text.data();
  const size_t length =
      std::from_chars(first, first + std::min(most, text.size()), number, base).ptr - first;
  if (length < least) return std::nullopt;
  text.remove_prefix(length);
  return number;
}

// `text` starts with the `u` or the `U`.
uint32_t TakeCodeUnit(std::string_view& text) {
  const size_t digits = text.starts_with('u') ? 4 : 8;
  text.remove_prefix(1);
  const std::optional<uint32_t> unit = TakeNumber(text, 16, digits, digits);
  if (!unit || *unit > 0x10FFFF) throw BadEscape();
  return *unit;
}

std::string TakeCharacter(std::string_view& text) {
  uint32_t code = TakeCodeUnit(text);
  if (code >> 10 == 0xD800 >> 10 && (text.starts_with("\\u") || text.starts_with("\\U"))) {
    text.remove_prefix(1);
    const uint32_t low = TakeCodeUnit(text);
    if (low >> 10 != 0xDC00 >> 10) throw BadEscape();
    code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
  }
  std::string bytes;
  uint32_t room = 0x7F;  // The most that the first byte can hold.
  for (; code > room; code >>= 6) {
    bytes.insert(0, 1, static_cast<char>(0x80 | (code & 0x3F)));
    room = 0x3FU >> bytes.size();
  }
  return static_cast<char>(bytes.empty() ? code : (~room << 1) | code) + bytes;
}

// `text` starts after the backslash.
std::string TakeEscape(std::string_view& text) {
  if (text.starts_with('u') || text.starts_with('U')) return TakeCharacter(text);
  if (const auto byte = TakeNumber(text, 8, 1, 3)) return {static_cast<char>(*byte)};
  const char letter = text.front();
  text.remove_prefix(1);
  if (const auto byte = letter == 'x' ? TakeNumber(text, 16, 1, 2) : std::nullopt)
    return {static_cast<char>(*byte)};
  const size_t control = std::string_view("bfnrt").find(letter);
  return {control == kNoPosition ? letter : "\b\f\n\r\t"[control]};
}

}  // namespace

std::string WithoutEscapes(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(text.starts_with("''") ? 2 : 1);
    plain += c == '\\' && !text.empty() ? TakeEscape(text) : std::string(1, c);
  }
  if (FindInvalidUtf8(plain) || plain.find('\0') != kNoPosition) throw BadEscape();
  return plain;
}

std::optional<std::string> FractionIn(std::string_view text) {
  if (text.find_first_not_of("0123456789.eE+- ") != kNoPosition ||
      text.find_first_of(".eE") == kNoPosition) {
    return std::nullopt;
  }
  try {
    const auto digits =
        ReadParameter(WireTypeOf("HUGEINT").oid(), Format::kText, std::string(text)).text;
    return digits && digits->find('.') != kNoPosition ? digits : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // It is some other text, such as a version.
  }
}

Regex RegexForEngine(std::string_view pattern) {
  using Classes = std::map<std::string_view, std::string_view>;
  static const Classes kOutside = {{"\\w", R"([\pL\p{Nd}_])"}, {"\\W", R"([^\pL\p{Nd}_])"}};
  static const Classes kInside = {{"\\w", R"(\pL\p{Nd}_)"},   {"[:word:]", R"(\pL\p{Nd}_)"},
                                  {"[:alpha:]", R"(\pL)"},    {"[:alnum:]", R"(\pL\p{Nd})"},
                                  {"[:upper:]", R"(\p{Lu})"}, {"[:lower:]", R"(\p{Ll})"}};
  Regex regex;
  bool in_brackets = false;
  while (!pattern.empty()) {
    size_t length = pattern.starts_with('\\') ? 2 : 1;
    if (in_brackets && pattern.starts_with("[:")) {
      const size_t end = pattern.substr(0, 12).find(":]");
      if (end != kNoPosition) length = end + 2;
    } else if (!in_brackets && pattern.starts_with('[')) {
      if (pattern.substr(length).starts_with('^')) ++length;
      if (pattern.substr(length).starts_with(']')) ++length;
    }
    const std::string_view part = pattern.substr(0, length);
    pattern.remove_prefix(part.size());
    const Classes& classes = in_brackets ? kInside : kOutside;
    const auto found = classes.find(part);
    regex.text += found == classes.end() ? part : found->second;
    if (in_brackets && part == "\\w" && pattern.starts_with('-')) regex.text += '\\';
    if (!in_brackets && part == "(" && !pattern.starts_with('?')) regex.has_group = true;
    in_brackets = in_brackets ? part != "]" : part.starts_with('[');
  }
  return regex;
}

std::string RegexOfSimilar(std::string_view pattern) {
  static const std::map<char, std::string_view> kReplacements = {
      {'%', ".*"}, {'_', "."}, {'.', "\\."}, {'^', "\\^"}, {'$', "\\$"}};
  std::string regex = "(?s)";
  bool in_brackets = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\\') {
      regex += pattern.substr(i++, 2);
    } else if (!in_brackets && kReplacements.contains(c)) {
      regex += kReplacements.at(c);
    } else {
      in_brackets = c == '[' || (in_brackets && c != ']');
      regex += c;
    }
  }
  return regex;
}

}  // namespace lakana::pgwire
