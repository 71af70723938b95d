#include "ingest/values/column.h"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::ingest {
namespace {

using iceberg::TypeId;
using Change = Column::Change;

// One cell on its way into a column.
class Conversion {
 public:
  Conversion(Column& column, const Cell& cell, std::int64_t line, const Reading& reading)
      : column_(column),
        text_(cell.text),
        kind_(cell.kind),
        line_(line),
        reading_(reading),
        out_(column.page) {}

  void ToBoolean() {
    if (IsGuessedForSource() && !ParseTrueOrFalse(text_).has_value()) {
      FailAsForeign("is neither true nor false");
    }
    for (const std::string_view word : {"true", "t", "yes", "y", "1"}) {
      if (IsWord(text_, word)) return out_.Add(true);
    }
    for (const std::string_view word : {"false", "f", "no", "n", "0"}) {
      if (IsWord(text_, word)) return out_.Add(false);
    }
    FailAsForeign("is neither true nor false");
  }

  void ToUuid() {
    constexpr std::string_view kShape = "00000000-0000-0000-0000-000000000000";
    const auto alike = [](char c, char shape) {
      return shape == '-' ? c == '-' : IsDigit(c) || (Lower(c) >= 'a' && Lower(c) <= 'f');
    };
    if (!std::ranges::equal(text_, kShape, alike)) FailAsForeign("is not a UUID");
    __uint128_t value = 0;
    for (const char c : text_) {
      if (c != '-') value = (value * 16) + (IsDigit(c) ? c - '0' : Lower(c) - 'a' + 10);
    }
    out_.AddBigEndian(value);
  }

  void ToExactNumber(DecimalMark mark) {
    Number number = ReadNumber(mark);
    const iceberg::Type& type = column_.type;
    if (reading_.is_sheet && kind_ == Cell::Kind::kLiteral && number.Places() > type.scale) {
      // A spreadsheet shows 15 digits. The rest is the noise of its sums, as in 0.1 + 0.2.
      const std::string shown = fmt::format("{:.14e}", number.ToDouble().value_or(0));
      number = ParseNumber(shown, DecimalMark::kPoint).value_or(number);
    }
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
    const __int128_t value = number.Scaled(type.scale);
    if (type.id == TypeId::kInt) {
      out_.Add(static_cast<std::int32_t>(value));
    } else if (type.precision <= kLongDecimalDigits) {
      out_.Add(static_cast<std::int64_t>(value));
    } else {
      out_.AddBigEndian(value);
    }
  }

  void ToFloatingNumber(DecimalMark mark) {
    const bool single = column_.type.id == TypeId::kFloat;
    const double value = ReadFloatingNumber(mark, single);
    single ? out_.Add(static_cast<float>(value)) : out_.Add(value);
  }

  double ReadFloatingNumber(DecimalMark mark, bool single) {
    using Limits = std::numeric_limits<double>;
    if (const std::string_view special = NonFinite(text_); !special.empty()) {
      if (special == "nan") return Limits::quiet_NaN();
      return special == "inf" ? Limits::infinity() : -Limits::infinity();
    }
    const Number number = ReadNumber(mark);
    const std::optional<double> value =
        single ? std::optional<double>(number.ToFloat()) : number.ToDouble();
    if (!value) Fail("is out of range");
    const bool checked = column_.origin == Column::Origin::kInferred;
    if (!checked && !(single ? number.FitsFloat() : number.FitsDouble())) {
      if (column_.origin == Column::Origin::kTable) {
        Fail("has more digits than that type holds",
             column_.nested ? "" : "to round such values, " + HowToType(column_.type.ToString()));
      }
      column_.Tally(Change::kRounded, text_);
    }
    return *value;
  }

  void ToMoment() {
    const TypeId id = column_.type.id;
    const std::optional<Moment> moment = ParseMoment(text_, column_.order);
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
      column_.Tally(Change::kShortYear, text_);
    }
    if (id == TypeId::kTimestampTz && !moment->offset_minutes)
      column_.Tally(Change::kTakenAsUtc, text_);
    if (id == TypeId::kDate) return out_.Add(moment->DaysSince1970());
    constexpr std::int64_t kMicrosecondsInDay = 86'400'000'000;
    const std::int64_t days = id == TypeId::kTime ? 0 : moment->DaysSince1970();
    out_.Add((days * kMicrosecondsInDay) + moment->MicrosecondsSinceMidnight());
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
      if (watched && text_.starts_with('+') && !number.has_mark)
        column_.Tally(Change::kUnpadded, text_);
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
    column_.Tally(negated ? Change::kNegated : Change::kUnpadded, text_);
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
  PageBuffer& out_;
};

}  // namespace

Column Column::Absent(const iceberg::Type& type) {
  Column column;
  column.type = type;
  if (type.id == TypeId::kMap) return column;
  for (const iceberg::Field& field : type.fields) column.children.push_back(Absent(field.type));
  return column;
}

void Column::AddField(std::string field_name, Column field) {
  type.id = TypeId::kStruct;
  type.fields.push_back({0, std::move(field_name), field.type});
  children.push_back(std::move(field));
}

void Column::AddNull(Level level) {
  if (children.empty()) page.AddLevel(level);
  for (Column& child : children) child.AddNull(level);
}

bool Column::ConvertsLike(const Column& other) const {
  const auto terms = [](const Column& c) {
    return std::tie(c.type.id, c.type.precision, c.type.scale, c.origin, c.mark, c.order,
                    c.empty_is_null, c.holds_json, c.key);
  };
  return terms(*this) == terms(other) &&
         std::ranges::equal(children, other.children, &Column::ConvertsLike);
}

bool Column::Convert(const Cell& cell, std::int64_t line, const Reading& reading) {
  if (empty_is_null && cell.text.empty()) {
    if (type.id == TypeId::kString) Tally(Change::kMissing, "\"\"");
    return false;
  }
  if (cell.IsNull(reading.choices)) return false;
  std::string_view text = Unpadded(cell.text);
  if (type.id == TypeId::kString || type.id == TypeId::kBinary || type.id == TypeId::kFixed) {
    if (cell.kind != Cell::Kind::kBare || !reading.choices.trim) text = cell.text;
    if (text.size() != cell.text.size()) Tally(Change::kTrimmed, cell.text);
    page.AddText(text);
    return true;
  }
  if (text.empty()) {
    if (cell.kind == Cell::Kind::kString) Tally(Change::kMissing, "\"\"");
    return false;
  }
  if (IsMissingMark(text) || (!type.IsFloating() && IsWord(text, "nan"))) {
    Tally(Change::kMissing, text);
    return false;
  }
  Conversion conversion(*this, {text, cell.kind}, line, reading);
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

void Column::Tally(Change change, std::string_view value, std::int64_t count) {
  Changed& changed = changes_[change];
  if (changed.count == 0) changed.first = value;
  changed.count += count;
}

void Column::AddTallies(const Column& later) {
  for (const auto& [change, changed] : later.changes_) Tally(change, changed.first, changed.count);
  for (size_t i = 0; i < children.size(); ++i) children[i].AddTallies(later.children[i]);
}

void Column::AddNotes(Reading& reading) const {
  for (const Column& child : children) child.AddNotes(reading);
  if (changes_.empty()) return;
  const auto note = [&](Change change, std::string_view what) {
    if (!changes_.contains(change)) return;
    const Changed& tally = changes_.at(change);
    reading.notes.push_back(fmt::format("column {}: {} like {} {}", Show(name),
                                        Count(tally.count, "value"), Show(tally.first), what));
  };
  note(Change::kMissing, "read as NULL");
  note(Change::kTrimmed, "trimmed; to keep the spaces, " + reading.HowToChoose("trim", "false"));
  note(Change::kRounded, "rounded to the nearest " + type.ToString());
  note(Change::kUnpadded,
       "read as the table's type, " + type.ToString() + ", which keeps no leading zero or plus");
  note(Change::kNegated, "read as negative");
  note(Change::kTakenAsUtc, "read as UTC");
  note(Change::kShortYear, "read as years from 1969 to 2068");
}

}  // namespace lakana::ingest
