#include "ingest/values/profile.h"

#include <algorithm>

#include "base/text.h"

namespace lakana::ingest {
namespace {

void AddTo(NumberProfile& profile, const std::optional<Number>& number, std::string_view text,
           std::int64_t line, bool declared) {
  if (profile.misfit) return;
  if (!number || (number->like_code && !declared)) {
    profile.misfit.Keep(line, text);
    return;
  }
  if (number->has_mark) profile.marked.Keep(line, text);
  if (number->grouped_by != 0) profile.grouped.Keep(line, text);
  profile.weakly_grouped |= number->grouped_by == '.' || number->grouped_by == ' ';
  if (number->may_be_code) profile.code.Keep(line, text);
  profile.fractional |= number->has_mark || (number->has_exponent && !number->may_be_code);
  profile.whole_digits = std::max(profile.whole_digits, number->WholeDigits());
  profile.places = std::max(profile.places, number->Places());
  if (!profile.beyond_long && !number->FitsLong()) profile.beyond_long.Keep(line, text);
  if (!profile.beyond_double && !number->FitsDouble()) profile.beyond_double.Keep(line, text);
}

void AddTo(MomentProfile& profile, const std::optional<Moment>& moment, std::string_view text,
           std::int64_t line, bool declared) {
  if (profile.misfit) return;
  // `20240201` may be a number, and `12:30` a score or a duration.
  const bool doubtful = moment && (moment->compact || (!moment->has_date && !moment->has_seconds));
  const bool unlike_others =
      moment && (profile.has_dates || profile.has_times) && profile.has_dates != moment->has_date;
  if (!moment || (doubtful && !declared) || unlike_others) {
    profile.misfit.Keep(line, text);
    return;
  }
  profile.has_dates |= moment->has_date;
  profile.has_times |= moment->has_time;
  if (moment->short_year) profile.short_year.Keep(line, text);
  if (moment->too_fine) profile.too_fine.Keep(line, text);
  (moment->offset_minutes ? profile.with_offset : profile.without_offset).Keep(line, text);
}

void MergeInto(NumberProfile& profile, const NumberProfile& later) {
  if (profile.misfit) return;
  for (const auto example :
       {&NumberProfile::misfit, &NumberProfile::marked, &NumberProfile::grouped,
        &NumberProfile::code, &NumberProfile::beyond_long, &NumberProfile::beyond_double}) {
    (profile.*example).Merge(later.*example);
  }
  profile.fractional |= later.fractional;
  profile.weakly_grouped |= later.weakly_grouped;
  profile.whole_digits = std::max(profile.whole_digits, later.whole_digits);
  profile.places = std::max(profile.places, later.places);
}

void MergeInto(MomentProfile& profile, const MomentProfile& later, const Example& later_first) {
  if (profile.misfit) return;
  if ((profile.has_dates || profile.has_times) && (later.has_dates || later.has_times) &&
      profile.has_dates != later.has_dates) {
    profile.misfit = later_first;
    return;
  }
  for (const auto example :
       {&MomentProfile::misfit, &MomentProfile::short_year, &MomentProfile::too_fine,
        &MomentProfile::with_offset, &MomentProfile::without_offset}) {
    (profile.*example).Merge(later.*example);
  }
  profile.has_dates |= later.has_dates;
  profile.has_times |= later.has_times;
}

}  // namespace

void Example::Keep(std::int64_t at, std::string_view value) {
  constexpr size_t kMaxCharacters = 100;
  if (line != 0) return;
  line = at;
  text = Prefix(value, kMaxCharacters);
}

void Profile::Merge(const Profile& later) {
  for (size_t i = 0; i < numbers.size(); ++i) MergeInto(numbers.at(i), later.numbers.at(i));
  for (size_t i = 0; i < moments.size(); ++i)
    MergeInto(moments.at(i), later.moments.at(i), later.first);
  for (const auto example :
       {&Profile::first, &Profile::missing, &Profile::not_a_number, &Profile::infinity,
        &Profile::not_boolean, &Profile::not_t_or_f, &Profile::literal, &Profile::string,
        &Profile::either_mark, &Profile::either_order, &Profile::any_number}) {
    (this->*example).Merge(later.*example);
  }
}

bool Profile::IsText(const Choices& choices) const {
  return not_boolean && not_t_or_f && As(DecimalMark::kPoint).misfit &&
         As(DecimalMark::kComma).misfit &&
         As(choices.date_order.value_or(DateOrder::kDayFirst)).misfit &&
         As(choices.date_order.value_or(DateOrder::kMonthFirst)).misfit;
}

void Profile::AddUnusual(const Cell& cell, const Plain& plain, std::int64_t line,
                         const Choices& choices, bool declared) {
  const std::string_view text = Unpadded(cell.text);
  if (text.empty() || cell.IsNull(choices)) return;
  if (IsMissingMark(text)) {
    missing.Keep(line, text);
    return;
  }
  if (const std::string_view special = NonFinite(text); !special.empty()) {
    (special == "nan" ? not_a_number : infinity).Keep(line, text);
    if (cell.kind == Cell::Kind::kLiteral) literal.Keep(line, text);
    return;
  }
  first.Keep(line, text);
  if (cell.kind == Cell::Kind::kLiteral) literal.Keep(line, text);
  if (cell.kind == Cell::Kind::kString) string.Keep(line, text);
  if (!not_boolean && !ParseTrueOrFalse(text).has_value()) not_boolean.Keep(line, text);
  if (!not_t_or_f && !IsWord(text, "t") && !IsWord(text, "f")) not_t_or_f.Keep(line, text);
  AddNumber(text, line, cell.kind == Cell::Kind::kLiteral, declared);
  AddMoment(text, line, choices, declared);
  const auto is_past_double = [](const NumberProfile& as) { return as.misfit || as.beyond_double; };
  if (plain.form == Plain::Form::kOther && !IsText(choices)) return;
  if (plain.form == Plain::Form::kWideInteger && !std::ranges::all_of(numbers, is_past_double))
    return;
  known_shapes_.set(ShapeOf(cell, plain));
}

void Profile::AddNumber(std::string_view text, std::int64_t line, bool literal_cell,
                        bool declared) {
  auto& [point, comma] = numbers;
  if (point.misfit && comma.misfit && any_number) return;
  const std::optional<Number> with_point = ParseNumber(text, DecimalMark::kPoint);
  AddTo(point, with_point, text, line, declared);
  if (with_point && !with_point->like_code) any_number.Keep(line, text);
  if (comma.misfit) return;
  // JSON's own numbers are unambiguous, whichever decimal mark the strings among them use.
  if (literal_cell || (with_point && !with_point->has_mark && with_point->grouped_by != ',')) {
    AddTo(comma, with_point, text, line, declared);
    return;
  }
  const std::optional<Number> with_comma = ParseNumber(text, DecimalMark::kComma);
  AddTo(comma, with_comma, text, line, declared);
  if (with_point && with_comma) either_mark.Keep(line, text);
}

void Profile::AddMoment(std::string_view text, std::int64_t line, const Choices& choices,
                        bool declared) {
  if (choices.date_order) {
    MomentProfile& chosen = moments.at(static_cast<size_t>(*choices.date_order));
    if (!chosen.misfit) AddTo(chosen, ParseMoment(text, *choices.date_order), text, line, declared);
    return;
  }
  auto& [day_first, month_first, year_first] = moments;
  if (day_first.misfit && month_first.misfit) return;
  const std::optional<Moment> one = ParseMoment(text, DateOrder::kDayFirst);
  const std::optional<Moment> other =
      one && !one->needs_order ? one : ParseMoment(text, DateOrder::kMonthFirst);
  AddTo(day_first, one, text, line, declared);
  AddTo(month_first, other, text, line, declared);
  if (one && other && one->day != other->day) either_order.Keep(line, text);
}

}  // namespace lakana::ingest
