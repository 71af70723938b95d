// What a column's values have in common, gathered over the whole file.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>

#include "ingest/choices.h"
#include "ingest/values/cell.h"
#include "ingest/values/plain.h"

namespace lakana::ingest {

// The first value of some sort, for messages.
struct Example {
  std::int64_t line = 0;
  std::string text;

  explicit operator bool() const { return line != 0; }
  void Keep(std::int64_t at, std::string_view value);
  void Merge(const Example& later) {
    if (line == 0) *this = later;
  }
};

// The column as numbers with one decimal mark.
struct NumberProfile {
  // The first value that isn't a number. The other members describe the values before it.
  Example misfit;
  Example marked;   // Has the decimal mark.
  Example grouped;  // Has thousands separators.
  Example code;     // Such as `12E3`, which alone doesn't prove that the column holds numbers.
  Example beyond_long;
  Example beyond_double;
  bool fractional = false;  // Some value has a mark or an exponent, and is no such code.
  // Grouped by points or spaces, as IP addresses and phone numbers also are.
  bool weakly_grouped = false;
  int whole_digits = 0;
  int places = 0;
};

// The column as dates or times in one order.
struct MomentProfile {
  Example misfit;
  Example short_year;
  Example too_fine;
  Example with_offset;
  Example without_offset;
  bool has_dates = false;
  bool has_times = false;
};

struct Profile {
  // `declared` is whether the column's type is known, so that `007` counts as a number.
  void Add(const Cell& cell, const Plain& plain, std::int64_t line, const Choices& choices,
           bool declared) {
    if (!TellsNothingNew(cell, plain)) AddUnusual(cell, plain, line, choices, declared);
  }
  // Adds the profile of the rows that come next.
  void Merge(const Profile& later);

  const NumberProfile& As(DecimalMark mark) const { return numbers.at(static_cast<size_t>(mark)); }
  const MomentProfile& As(DateOrder order) const { return moments.at(static_cast<size_t>(order)); }

  Example first;    // The first value other than NULL, `NA`, NaN and infinity.
  Example missing;  // `NA` and the like.
  Example not_a_number;
  Example infinity;
  Example not_boolean;
  Example not_t_or_f;
  Example literal;  // A JSON number or boolean.
  Example string;   // A JSON string.
  std::array<NumberProfile, 2> numbers;
  std::array<MomentProfile, 3> moments;
  Example either_mark;   // A number whose value depends on the decimal mark.
  Example either_order;  // A date whose value depends on the date order.
  Example any_number;    // A value that would be a number in a column of its own.

 private:
  static size_t ShapeOf(const Cell& cell, const Plain& plain) {
    return (static_cast<size_t>(cell.kind) * Plain::kShapes) + plain.shape;
  }
  bool TellsNothingNew(const Cell& cell, const Plain& plain) const {
    if (!known_shapes_[ShapeOf(cell, plain)]) return cell.text.empty();
    return plain.form != Plain::Form::kOther || any_number || cell.text.empty() ||
           IsLetter(cell.text.front());
  }
  void AddUnusual(const Cell& cell, const Plain& plain, std::int64_t line, const Choices& choices,
                  bool declared);
  // Whether the column is text, whatever else it holds.
  bool IsText(const Choices& choices) const;
  void AddNumber(std::string_view text, std::int64_t line, bool literal_cell, bool declared);
  void AddMoment(std::string_view text, std::int64_t line, const Choices& choices, bool declared);

  // The shapes, for each kind of cell, of which another value would change nothing. That of values
  // that aren't plain is among them once the column is text.
  std::bitset<size_t{4} * Plain::kShapes> known_shapes_;
};

}  // namespace lakana::ingest
