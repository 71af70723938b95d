// Splits a Jinja template into its text and its tags. Nothing here evaluates Jinja.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lakana::dbt {

// Names, numbers, single symbols, and strings with their quotes.
using Words = std::vector<std::string>;

struct Piece {
  enum class Kind : std::uint8_t { kText, kExpression, kStatement, kComment };

  Kind kind = Kind::kText;
  std::string text;          // Set for text and for a comment.
  Words words;               // Set for `{{ expression }}` and `{% statement %}`.
  bool starts_line = false;  // Whether only spaces come before it on its line.
};

Words SplitWords(std::string_view code);
std::vector<Piece> SplitTemplate(std::string_view source);

bool IsString(const std::string& word);
std::string Unquoted(const std::string& word);

// If the first piece opens a block, returns 0, the index of each `elif` and `else` of that block,
// and the index of its end. Otherwise returns nothing.
std::vector<std::size_t> FindArms(std::span<const Piece> pieces);

// If `words` are just one call, as in `package.name(a, b)`, its name and its arguments.
struct JinjaCall {
  std::string package;
  std::string name;  // Empty if they are anything else.
  std::vector<Words> arguments;
};

JinjaCall AsCall(std::span<const std::string> words);

}  // namespace lakana::dbt
