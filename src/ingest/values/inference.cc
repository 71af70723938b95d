#include "ingest/values/inference.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "iceberg/schema.h"
#include "ingest/part.h"

namespace lakana::ingest {
namespace {

using iceberg::TypeId;
using enum DecimalMark;
using enum DateOrder;

// Whether the first of two ways to read a column gets further down the file.
bool LastsLonger(const Example& misfit, const Example& other_misfit) {
  return other_misfit && (!misfit || misfit.line > other_misfit.line);
}

class Inference {
 public:
  Inference(Reading& reading, const Conventions& conventions, const Profile& profile,
            Column& column)
      : reading_(reading), conventions_(conventions), profile_(profile), column_(column) {}

  void ChooseSpelling() {
    const TypeId id = column_.type.id;
    if (column_.type.IsNumeric()) ChooseMark();
    if (id >= TypeId::kDate && id <= TypeId::kTimestampTz) ChooseOrder();
  }

  void ChooseType() {
    if (!profile_.first) {
      if (profile_.literal) {
        column_.type.id = TypeId::kDouble;  // The column has only JSON's NaN and Infinity.
      } else if (reading_.part != nullptr) {
        // Other files may give its type.
        reading_.part->valueless.insert(FoldColumn(column_.name));
      } else if (profile_.missing) {
        Note(fmt::format("has only values like {}, so it is string{}", Show(profile_.missing.text),
                         Otherwise("TYPE")));
      } else if (!profile_.not_a_number && !profile_.infinity) {
        Note("has no values, so it is string" + Otherwise("TYPE"));
      }
    } else if (profile_.literal && profile_.string) {
      NoteText(profile_.string, fmt::format("is {}, and {} (line {}) is not",
                                            reading_.is_sheet ? "text or a date" : "a string",
                                            Show(profile_.literal.text), profile_.literal.line));
    } else if (!profile_.not_boolean && !profile_.string && !profile_.infinity) {
      column_.type.id = TypeId::kBoolean;
    } else if (!TryNumbers() && !TryMoments()) {
      ExplainText();
    }
  }

 private:
  DecimalMark LikelierMark() const {
    return reading_.choices.decimal_mark.value_or(
        LastsLonger(profile_.As(kComma).misfit, profile_.As(kPoint).misfit) ? kComma : kPoint);
  }

  DateOrder LikelierOrder() const {
    return reading_.choices.date_order.value_or(
        LastsLonger(profile_.As(kMonthFirst).misfit, profile_.As(kDayFirst).misfit) ? kMonthFirst
                                                                                    : kDayFirst);
  }

  // Chooses the decimal mark for a column whose values all parse with either mark, but as different
  // numbers.
  DecimalMark MarkOfTheFile() const {
    const bool has_comma = profile_.As(kComma).marked || profile_.As(kPoint).grouped;
    const bool points = conventions_.decimal_points;
    const bool commas = conventions_.decimal_commas;
    if (!commas && (points || (!has_comma && conventions_.delimiter != ';'))) {
      if (!points && reading_.part != nullptr && !reading_.part->assumed_point)
        reading_.part->assumed_point =
            DoubtOfMark("this file doesn't tell which, and others have decimal commas");
      return kPoint;
    }
    if (commas && !points && (has_comma || conventions_.delimiter == ';')) return kComma;
    throw DoubtOfMark("nothing in the file tells which");
  }

  Error DoubtOfMark(std::string_view why) const {
    const Example& value = profile_.either_mark;
    std::string with_point;
    std::string with_comma;
    if (const auto number = ParseNumber(value.text, kPoint)) number->AppendPlain(with_point);
    if (const auto number = ParseNumber(value.text, kComma)) number->AppendPlain(with_comma);
    return reading_.Problem(
        value.line,
        fmt::format("{} in column {} is {} with a decimal point, and {} with a decimal "
                    "comma; {}",
                    Show(value.text), Show(column_.name), with_point, with_comma, why),
        reading_.HowToChoose("decimal_mark", "point") + ", or `comma`");
  }

  void ChooseMark() {
    column_.mark = LikelierMark();
    if (reading_.choices.decimal_mark) return;
    if (profile_.either_mark && !profile_.As(kPoint).misfit && !profile_.As(kComma).misfit) {
      column_.mark = MarkOfTheFile();
    }
    const NumberProfile& numbers = profile_.As(column_.mark);
    if (reading_.part != nullptr && column_.mark == kComma)
      reading_.part->has_decimal_commas = true;
    const Example& example = numbers.grouped ? numbers.grouped : numbers.marked;
    if (!example || (column_.mark == kPoint && !numbers.grouped)) return;
    std::string plain;
    if (const auto number = ParseNumber(example.text, column_.mark)) number->AppendPlain(plain);
    Note(fmt::format("has {}: {} is read as {}",
                     numbers.grouped ? "thousands separators" : "decimal commas",
                     Show(example.text), plain));
  }

  void ChooseOrder() {
    column_.order = LikelierOrder();
    const MomentProfile& moments = profile_.As(column_.order);
    if (reading_.choices.date_order || moments.short_year) return;
    const Example& value = profile_.either_order;
    if (value && !profile_.As(kDayFirst).misfit && !profile_.As(kMonthFirst).misfit) {
      if (conventions_.day_first == conventions_.month_first) {
        reading_.Fail(value.line,
                      fmt::format("{} in column {} may have the day or the month first; nothing in "
                                  "the file tells which",
                                  Show(value.text), Show(column_.name)),
                      reading_.HowToChoose("date_order", "dmy") +
                          " for the day first, or `mdy` for the month first");
      }
      column_.order = conventions_.day_first ? kDayFirst : kMonthFirst;
    }
    if (value) {
      Note(fmt::format("has the {} first in dates like {}, as the file's other dates show",
                       column_.order == kDayFirst ? "day" : "month", Show(value.text)));
    }
  }

  // Whether values that parse as numbers may well be something else: `10.100.200.250`, the list
  // `1,2` in a file with decimal points, or the phone number `912 345 678`.
  bool OnlyResemblesNumbers(DecimalMark mark) const {
    const NumberProfile& numbers = profile_.As(mark);
    if (reading_.choices.decimal_mark) return false;
    if (mark == kComma && conventions_.delimiter == ',' && conventions_.decimal_points) return true;
    return numbers.weakly_grouped && !numbers.marked && !conventions_.decimal_commas &&
           conventions_.delimiter != ';';
  }

  bool TryNumbers() {
    const NumberProfile& likelier = profile_.As(LikelierMark());
    if (likelier.misfit) return false;
    if (likelier.code && !likelier.fractional && !profile_.infinity && !profile_.literal) {
      NoteText(likelier.code, "may be an identifier, and not a number", "double");
      return true;
    }
    if (profile_.string) {
      NoteText(profile_.string, "is a string in the file", likelier.fractional ? "double" : "long");
      return true;
    }
    if (OnlyResemblesNumbers(LikelierMark())) {
      NoteText(likelier.grouped ? likelier.grouped : likelier.marked, "may not be a number",
               likelier.fractional ? "double" : "long");
      return true;
    }
    ChooseMark();
    const NumberProfile& numbers = profile_.As(column_.mark);
    const bool special = profile_.not_a_number || profile_.infinity;
    const bool whole = !numbers.fractional && !numbers.code && !special;
    const Example& beyond = whole ? numbers.beyond_long : numbers.beyond_double;
    if (!beyond) {
      column_.type.id = whole ? TypeId::kLong : TypeId::kDouble;
    } else if (!special && numbers.whole_digits + numbers.places <= iceberg::kMaxDecimalDigits) {
      column_.type = {TypeId::kDecimal, iceberg::kMaxDecimalDigits, numbers.places};
      Note(fmt::format("is {}, because {} (line {}) has more digits than a {} holds",
                       column_.type.ToString(), Show(beyond.text), beyond.line,
                       whole ? "long" : "double"));
    } else {
      NoteText(beyond, "fits no numeric type exactly", "double");
    }
    return true;
  }

  bool TryMoments() {
    const MomentProfile& moments = profile_.As(LikelierOrder());
    if (moments.misfit || profile_.infinity) return false;
    if (moments.too_fine) {
      NoteText(moments.too_fine, "is more precise than a timestamp's microseconds");
    } else if (moments.short_year && !reading_.choices.date_order) {
      NoteText(moments.short_year, "has a two-digit year; to read dates, " +
                                       reading_.HowToChoose("date_order", "dmy") +
                                       " (or `mdy`, or `ymd`)");
    } else if (moments.with_offset && moments.without_offset) {
      NoteText(moments.without_offset, "has no time zone, unlike others", "timestamptz");
    } else {
      ChooseOrder();
      column_.type.id = moments.has_times ? TypeId::kTimestamp : TypeId::kDate;
      if (moments.with_offset) column_.type.id = TypeId::kTimestampTz;
      if (!moments.has_dates) column_.type.id = TypeId::kTime;
    }
    return true;
  }

  // Ordinary text needs no note. A column does if it began as another type, or if it holds numbers.
  void ExplainText() {
    const Example& no_number = profile_.As(LikelierMark()).misfit;
    const Example& no_moment = profile_.As(LikelierOrder()).misfit;
    const std::optional<Number> code = ParseNumber(no_number.text, LikelierMark());
    if (!profile_.not_t_or_f) {
      Note("has only `t` or `f`, so it is string" + Otherwise("boolean"));
    } else if (code && !profile_.string) {
      NoteText(no_number, "would be written differently as a number",
               code->has_mark || profile_.As(LikelierMark()).fractional ? "double" : "long");
    } else if (no_moment.line > profile_.first.line) {
      NoteText(no_moment, "is not a date or a time like those before it");
    } else if (!profile_.string && (no_number.line > profile_.first.line || profile_.any_number)) {
      NoteText(no_number, "is not a number like others in the column");
    } else if (!profile_.string && profile_.not_boolean.line > profile_.first.line) {
      NoteText(profile_.not_boolean, "is neither true nor false");
    } else if ((!profile_.string || reading_.is_sheet) && IsAmount(profile_.first.text)) {
      NoteText(profile_.first, "has a unit");
    }
  }

  // Whether the text is an amount with a unit, such as `$12.50` or `12,5 %`.
  static bool IsAmount(std::string_view text) {
    for (const std::string_view unit : {"$", "\u20ac", "\u00a3", "\u00a5", "%"}) {
      if (text.ends_with(unit)) {
        text.remove_suffix(unit.size());
      } else if (!Take(text, unit)) {
        continue;
      }
      return ParseNumber(Unpadded(text), kPoint) || ParseNumber(Unpadded(text), kComma);
    }
    return false;
  }

  std::string Otherwise(std::string_view type) const {
    if (column_.nested || type.empty()) return "";
    return "; to change that, " + reading_.HowToType(column_.name, type);
  }

  void NoteText(const Example& value, std::string_view why, std::string_view other_type = {}) {
    Note(fmt::format("is string, because {} (line {}) {}{}", Show(value.text), value.line, why,
                     Otherwise(other_type)));
  }

  void Note(std::string_view what) {
    reading_.notes.push_back(fmt::format("column {} {}", Show(column_.name), what));
  }

  Reading& reading_;
  const Conventions& conventions_;
  const Profile& profile_;
  Column& column_;
};

}  // namespace

void Conventions::Learn(const Profile& profile, const std::optional<WantedType>& wanted) {
  if (wanted && wanted->type.id == TypeId::kString) return;
  // The numbers of JSON or of a sheet say nothing about how numbers are written in its text.
  if (profile.literal) return;
  const NumberProfile& point = profile.As(kPoint);
  const NumberProfile& comma = profile.As(kComma);
  decimal_points |= !point.misfit && comma.misfit && point.marked;
  decimal_commas |= !comma.misfit && point.misfit && comma.marked;
  const MomentProfile& day = profile.As(kDayFirst);
  const MomentProfile& month = profile.As(kMonthFirst);
  day_first |= !day.misfit && month.misfit && !day.short_year;
  month_first |= !month.misfit && day.misfit && !month.short_year;
}

Column InferColumn(Reading& reading, const Conventions& conventions, const Profile& profile,
                   std::string name, const std::optional<WantedType>& wanted, bool nested) {
  Column column;
  column.name = std::move(name);
  column.nested = nested;
  Inference inference(reading, conventions, profile, column);
  if (wanted) {
    column.type = wanted->type;
    column.origin = wanted->declared ? Column::Origin::kDeclared : Column::Origin::kTable;
    inference.ChooseSpelling();
  } else {
    inference.ChooseType();
  }
  return column;
}

}  // namespace lakana::ingest
