// A small regular pattern over text, which says where its marks fell. It matches in time and memory
// that are proportional to the pattern's length times the text's, however ambiguous it is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lakana::dbt {

struct PatternStep {
  enum class Kind : std::uint8_t {
    kText,   // Matches `text`.
    kAny,    // Matches any text.
    kFork,   // Tries the next step, and then step `number`.
    kJump,   // Goes on at step `number`.
    kOpen,   // Starts a span of mark `number`.
    kClose,  // Ends the span that was started last.
  };

  Kind kind = Kind::kAny;
  std::size_t number = 0;
  std::string text;
};

struct MarkedSpan {
  std::size_t mark = 0;
  std::size_t begin = 0;
  std::size_t end = 0;

  bool operator==(const MarkedSpan& other) const = default;
};

// How much a step of kind kAny tries to match first.
enum class Appetite : bool { kLeast, kMost };

// Returns nothing if the pattern doesn't match all of the text, or if both are very long.
std::optional<std::vector<MarkedSpan>> MatchPattern(const std::vector<PatternStep>& pattern,
                                                    std::string_view text, Appetite appetite);

}  // namespace lakana::dbt
