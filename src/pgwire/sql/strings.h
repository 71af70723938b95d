// What PostgreSQL reads in a string: its escapes, a number, or a regular expression.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lakana::pgwire {

// Takes what stands between the quotes of `E'...'`. Throws unless the result is UTF-8.
std::string WithoutEscapes(std::string_view text);

// Returns a number such as '-3.75' or '1e-3' as a literal. Returns nothing for an integer.
std::optional<std::string> FractionIn(std::string_view text);

struct Regex {
  std::string text;
  bool has_group = false;
};

// The engine's `\w` and `[[:alpha:]]` match only ASCII, so this writes them with Unicode's classes.
Regex RegexForEngine(std::string_view pattern);
// Converts the pattern of SIMILAR TO to a regular expression.
std::string RegexOfSimilar(std::string_view pattern);

}  // namespace lakana::pgwire
