// Numbers as people write them, held exactly.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lakana::ingest {

enum class DecimalMark : std::uint8_t { kPoint, kComma };

// The value is `digits` times ten to the `exponent`.
struct Number {
  static constexpr int kMaxDigits = 48;

  std::array<char, kMaxDigits> digits;  // No zero at either end; none at all for 0.
  int size = 0;
  int exponent = 0;
  bool negative = false;

  // How it was written.
  bool has_mark = false;
  bool has_exponent = false;
  bool may_be_code = false;  // `12E3`: an exponent, but no sign and no decimal mark.
  char grouped_by = 0;       // `,`, `.`, `'`, a space, or `_` for the spaces that don't break.
  // Text such as `007`, `+4712345678`, `(12)` or `12-` is a number only if the user says so.
  bool like_code = false;

  int WholeDigits() const { return size + exponent > 0 ? size + exponent : 0; }
  int Places() const { return exponent < 0 ? -exponent : 0; }

  bool FitsInt() const;
  bool FitsLong() const;
  // Whether this number survives a round trip through a double or a float, printed with as many
  // digits.
  bool FitsDouble() const;
  bool FitsFloat() const;
  // These return the nearest value, or nothing if the number is out of range.
  std::optional<double> ToDouble() const;
  std::optional<float> ToFloat() const;
  // Returns the number times ten to the `places`. REQUIRES: that is whole, with at most 38 digits.
  __int128_t Scaled(int places) const;

  // Appends the form `-1234.5`. Use it only if the exponent is known to be small.
  void AppendPlain(std::string& out) const;
  // Like AppendPlain, but uses the form `12e300` where the plain form would need many zeros.
  void AppendShort(std::string& out) const;
};

std::optional<Number> ParseNumber(std::string_view text, DecimalMark mark);

// `nan`, `inf` or `-inf` for their usual spellings, and otherwise nothing.
std::string_view NonFinite(std::string_view text);

}  // namespace lakana::ingest
