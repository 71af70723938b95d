// Values in the spelling that programs write, such as `-12.5` and `2024-01-31`. Most values are of
// this sort, so they are parsed once, quickly, for both the column's type and its content.
#pragma once

#include <cstdint>
#include <string_view>

#include "ingest/values/scan.h"

namespace lakana::ingest {

struct Plain {
  enum class Form : std::uint8_t {
    kOther,  // The text isn't plain, and needs the general parsers.
    kBoolean,
    kDate,
    kTimestamp,
    kTimestampTz,
    kInteger,
    kWideInteger,  // It fits a long, but perhaps not a double.
    kFraction,     // It has a decimal point, and fits a double.
  };
  static constexpr int kShapes = 1024;

  // Parses in place, since a copy would cost as much as parsing.
  void Parse(std::string_view text) {
    form = Form::kOther;
    shape = 0;
    if (text.empty()) return;
    if (IsDigit(text.front()) || text.front() == '-') return ParseFigures(text);
    if (text.size() != 4 && text.size() != 5) return;
    value = text.size() == 4 ? 1 : 0;
    if (IsWord(text, value == 1 ? "true" : "false")) Set(Form::kBoolean, value);
  }

  bool IsNumber() const { return form >= Form::kInteger; }

  // A number times ten to the `places`, days or microseconds since 1970, or 1 for true.
  std::int64_t value = 0;
  double real = 0;  // Set for kInteger and kFraction.
  Form form = Form::kOther;
  std::uint8_t whole_digits = 0;
  std::uint8_t places = 0;  // Without the zeros at the end.
  // Values of one shape tell the same about their column's type, unless they are wide integers.
  std::uint16_t shape = 0;

 private:
  void Set(Form new_form, std::int64_t new_value) {
    form = new_form;
    value = new_value;
    shape = static_cast<std::uint16_t>(form);
  }
  void ParseFigures(std::string_view text);
  // `text` starts with a year and a hyphen.
  void ParseMoment(std::string_view text, int year);
  // `text` follows the seconds, and may hold their fraction and a time zone.
  void FinishTimestamp(std::int64_t seconds, std::string_view text);
};

inline Plain ParsePlain(std::string_view text) {
  Plain plain;
  plain.Parse(text);
  return plain;
}

}  // namespace lakana::ingest
