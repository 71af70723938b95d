#include "ingest/values/column.h"

#include <iterator>

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::ingest {
namespace {

using iceberg::TypeId;

// One cell on its way into a column.
class Conversion {
 public:
  Conversion(Column& column, const Cell& cell, std::int64_t line, const Reading& reading,
             std::string& out)
      : column_(column),
        text_(cell.text),
        kind_(cell.kind),
        line_(line),
        reading_(reading),
        out_(out) {}

  void ToBoolean() {
    if (IsGuessedForSource() && !ParseTrueOrFalse(text_).has_value()) {
      FailAsForeign("is neither true nor false");
    }
    for (const std::string_view word : {"true", "t", "yes", "y", "1"}) {
      if (IsWord(text_, word)) return void(out_ += "true");
    }
    for (const std::string_view word : {"false", "f", "no", "n", "0"}) {
      if (IsWord(text_, word)) return void(out_ += "false");
    }
    FailAsForeign("is neither true nor false");
  }

  void ToUuid() {
    constexpr std::string_view kShape = "00000000-0000-0000-0000-000000000000";
    const auto alike = [](char c, char shape) {
      return shape == '-' ? c == '-' : IsDigit(c) || (Lower(c) >= 'a' && Lower(c) <= 'f');
    };
    if (!std::ranges::equal(text_, kShape, alike)) FailAsForeign("is not a UUID");
    out_ += text_;
  }

  void ToExactNumber(DecimalMark mark) {
    const Number number = ReadNumber(mark);
    const iceberg::Type& type = column_.type;
    if (type.id == TypeId::kDecimal) {
      if (number.Places() > type.scale) {
        Fail(fmt::format("has more than {}", Count(type.scale, "decimal place")));
      }
      if (number.WholeDigits() > type.precision - type.scale) Fail("is too large");
    } else if (number.Places() > 0) {
      Fail("is not a whole number");
    } else if (type.id == TypeId::kInt ? !number.FitsInt() : !number.FitsLong()) {
      Fail("is too large");
    }
    number.AppendPlain(out_);
  }

  void ToFloatingNumber(DecimalMark mark) {
    if (const std::string_view special = NonFinite(text_); !special.empty()) {
      out_ += special;
      return;
    }
    const Number number = ReadNumber(mark);
    const bool single = column_.type.id == TypeId::kFloat;
    const bool checked = column_.origin == Column::Origin::kInferred;
    if (!checked && !(single ? number.FitsFloat() : number.FitsDouble())) {
      if (!(single ? number.InFloatRange() : number.InDoubleRange())) Fail("is out of range");
      if (column_.origin == Column::Origin::kTable) {
        Fail("has more digits than that type holds",
             column_.nested ? "" : "to round such values, " + HowToType(column_.type.ToString()));
      }
      column_.rounded.Add(text_);
    }
    number.AppendShort(out_);
  }

  void ToMoment() {
    const TypeId id = column_.type.id;
    std::optional<Moment> moment = ParseMoment(text_, column_.order);
    if (!moment || moment->has_date == (id == TypeId::kTime)) {
      FailAsForeign(id == TypeId::kTime ? "is not a time of day" : "is not a date");
    }
    if (moment->too_fine) Fail("is more precise than a microsecond");
    if (moment->offset_minutes && id != TypeId::kTimestampTz) Fail("has a time zone");
    if (id == TypeId::kDate && !moment->IsMidnight()) Fail("has a time of day");
    if (moment->short_year) {
      if (!reading_.choices.date_order) {
        Fail("has a two-digit year",
             "say where the year is: " + reading_.HowToChoose("date_order", "dmy") +
                 " (or `mdy`, or `ymd`)");
      }
      column_.short_years.Add(text_);
    }
    if (id == TypeId::kTimestampTz && !moment->offset_minutes) {
      moment->offset_minutes = 0;
      column_.taken_as_utc.Add(text_);
    }
    if (id != TypeId::kTime) moment->AppendDate(out_);
    if (id == TypeId::kDate) return;
    if (id != TypeId::kTime) out_ += ' ';
    moment->AppendTime(out_);
  }

  [[noreturn]] void Fail(std::string_view why, std::string hint = {}) const {
    const bool from_table = column_.origin == Column::Origin::kTable;
    if (hint.empty() && from_table && reading_.part != nullptr && !column_.nested) {
      hint =
          fmt::format("correct the value; or {}, and run with `--full-refresh`", HowToType("TYPE"));
    } else if (hint.empty()) {
      hint = from_table ? "correct the value, or replace the table with one whose column holds it"
                        : "correct the value, or give the column a type that holds it";
    }
    reading_.Fail(
        line_,
        fmt::format("column {} is {}{}, but {} {}", Show(column_.name), column_.type.ToString(),
                    from_table ? reading_.TypesOrigin() : "", Show(text_), why),
        std::move(hint));
  }

 private:
  // Whether the type is only what a source's other files suggested.
  bool IsGuessedForSource() const {
    return column_.origin == Column::Origin::kTable && reading_.part != nullptr;
  }

  // Checks for a value that looks like a code, which would have stayed text in a new table.
  void CheckSpelling(const Number& number) const {
    const bool is_code = number.may_be_code && kind_ != Cell::Kind::kLiteral &&
                         !column_.type.IsFloating() && column_.origin == Column::Origin::kTable;
    if (!number.like_code && !is_code) {
      const bool watched = column_.origin == Column::Origin::kTable || reading_.part != nullptr;
      if (watched && text_.starts_with('+') && !number.has_mark) column_.unpadded.Add(text_);
      return;
    }
    std::string plain;
    number.AppendShort(plain);
    if (is_code && !IsGuessedForSource()) {
      Fail("may be an identifier, and would become " + plain,
           column_.nested ? "" : "to read it as a number, " + HowToType(column_.type.ToString()));
    }
    if (IsGuessedForSource()) {
      Fail("would become " + plain,
           column_.nested ? ""
                          : fmt::format("to keep it as text, {}, and run with `--full-refresh`; to "
                                        "read it as a number, give the type {} there",
                                        HowToType("string"), column_.type.ToString()));
    }
    const bool negated = text_.starts_with('(') || text_.ends_with('-');
    (negated ? column_.negated : column_.unpadded).Add(text_);
  }

  Number ReadNumber(DecimalMark mark) const {
    if (const std::optional<Number> number = ParseNumber(text_, mark)) {
      if (column_.origin != Column::Origin::kDeclared) CheckSpelling(*number);
      return *number;
    }
    const bool point = mark == DecimalMark::kPoint;
    if (ParseNumber(text_, point ? DecimalMark::kComma : DecimalMark::kPoint)) {
      Fail(fmt::format("is not a number with a decimal {}", point ? "point" : "comma"),
           "use one decimal separator in the whole column; to choose it, " +
               reading_.HowToChoose("decimal_mark", point ? "comma" : "point"));
    }
    FailAsForeign("is not a number");
  }

  // Fails for a value that doesn't resemble the type at all, and so may be a marker for NULL.
  [[noreturn]] void FailAsForeign(std::string_view why) const {
    constexpr size_t kLongestMark = 20;
    if (text_.size() > kLongestMark) Fail(why);
    Fail(why, "correct the value; or, if it means NULL, " +
                  reading_.HowToChoose("null_text", EscapeControls(text_)));
  }

  std::string HowToType(std::string_view type) const {
    return reading_.HowToType(column_.name, type);
  }

  Column& column_;
  std::string_view text_;
  Cell::Kind kind_;
  std::int64_t line_;
  const Reading& reading_;
  std::string& out_;
};

}  // namespace

bool Column::Convert(const Cell& cell, std::int64_t line, const Reading& reading,
                     std::string& out) {
  if (cell.IsNull(reading.choices)) return false;
  std::string_view text = Unpadded(cell.text);
  if (type.id == TypeId::kString || type.id == TypeId::kBinary || type.id == TypeId::kFixed) {
    if (cell.kind != Cell::Kind::kBare || !reading.choices.trim) text = cell.text;
    if (text.size() != cell.text.size()) trimmed.Add(cell.text);
    if (type.id == TypeId::kString) {
      out += text;
    } else {
      for (const unsigned char byte : text)
        fmt::format_to(std::back_inserter(out), "\\x{:02X}", byte);
    }
    return true;
  }
  if (text.empty()) {
    if (cell.kind == Cell::Kind::kString) missing.Add("\"\"");
    return false;
  }
  if (IsMissingMark(text) || (!type.IsFloating() && IsWord(text, "nan"))) {
    missing.Add(text);
    return false;
  }
  Conversion conversion(*this, {text, cell.kind}, line, reading, out);
  const DecimalMark cell_mark = cell.kind == Cell::Kind::kLiteral ? DecimalMark::kPoint : mark;
  if (type.IsFloating()) {
    conversion.ToFloatingNumber(cell_mark);
  } else if (type.IsNumeric()) {
    conversion.ToExactNumber(cell_mark);
  } else if (type.id == TypeId::kBoolean) {
    conversion.ToBoolean();
  } else if (type.id == TypeId::kUuid) {
    conversion.ToUuid();
  } else {
    conversion.ToMoment();
  }
  return true;
}

void Column::AddNotes(Reading& reading) const {
  const auto note = [&](const Tally& tally, std::string_view what) {
    if (tally.count == 0) return;
    reading.notes.push_back(fmt::format("column {}: {} like {} {}", Show(name),
                                        Count(tally.count, "value"), Show(tally.first), what));
  };
  note(missing, "read as NULL");
  note(trimmed, "trimmed; to keep the spaces, " + reading.HowToChoose("trim", "false"));
  note(rounded, "rounded to the nearest " + type.ToString());
  note(unpadded,
       "read as the table's type, " + type.ToString() + ", which keeps no leading zero or plus");
  note(negated, "read as negative");
  note(taken_as_utc, "read as UTC");
  note(short_years, "read as years from 1969 to 2068");
}

}  // namespace lakana::ingest
