#include "query/workbook/cells.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <iterator>
#include <optional>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/text.h"
#include "ingest/values/times.h"

namespace lakana::query {
namespace {

// Positions in the list of styles. A decimal's style is kWholeStyle plus its scale.
constexpr int kGeneralStyle = 0;
constexpr int kHeadingStyle = 1;
constexpr int kQuotedStyle = 2;  // The cell stays text even when somebody edits it.
constexpr int kDateStyle = 3;
constexpr int kTimeStyle = 4;
constexpr int kTimestampStyle = 5;
constexpr int kUtcStyle = 6;
constexpr int kWholeStyle = 7;
constexpr int kMostDecimalPlaces = 30;  // A number format can have no more.

// The formats from kDateStyle to kUtcStyle.
constexpr auto kMomentFormats = std::to_array<std::string_view>(
    {"yyyy-mm-dd", "hh:mm:ss", "yyyy-mm-dd hh:mm:ss", R"(yyyy-mm-dd hh:mm:ss "UTC")"});

// Returns the character that `text` starts with, if XML can't hold it.
std::optional<unsigned> ForbiddenInXml(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto first = static_cast<unsigned char>(text.front());
  if (first < ' ' && first != '\t' && first != '\n' && first != '\r') return first;
  if (text.starts_with("\xEF\xBF\xBE")) return 0xFFFE;
  if (text.starts_with("\xEF\xBF\xBF")) return 0xFFFF;
  return std::nullopt;
}

// Whether Excel would read the start of `text`, once it is written, as an escape such as `_x000D_`.
bool LooksLikeEscape(std::string_view text) {
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  return text.size() > 6 && text.starts_with("_x") &&
         std::ranges::all_of(text.substr(2, 4), is_hex) &&
         (text[6] == '_' || ForbiddenInXml(text.substr(6)));
}

// Excel keeps 15 digits of an integer or a decimal.
bool HasFewDigits(std::string_view number) {
  constexpr std::ptrdiff_t kMostDigits = 15;
  if (number.find('.') != kNoPosition) number = number.substr(0, number.find_last_not_of('0') + 1);
  number.remove_prefix(std::min(number.find_first_not_of("-0."), number.size()));
  return std::ssize(number) - std::ranges::count(number, '.') <= kMostDigits;
}

// A cell holds a double, but has no NaN and no infinity, and Excel turns a subnormal into zero.
bool IsOrdinaryFloat(std::string_view number) {
  double value = 0;
  const auto result = std::from_chars(number.data(), number.data() + number.size(), value);
  return result.ec == std::errc() && (value == 0 || std::isnormal(value));
}

// Returns a date or a time as Excel counts it, in days. Excel keeps whole milliseconds, and
// programs disagree on the numbers of the days before March 1900.
std::optional<double> SerialOf(std::string_view text) {
  constexpr std::int64_t kMicrosInDay = 86'400'000'000;
  constexpr std::int64_t kDaysBefore1970 = 25'569;
  constexpr std::int64_t kFirstOfMarch1900 = 61;
  const auto moment = ingest::ParseMoment(text, ingest::DateOrder::kYearFirst);
  if (!moment || moment->too_fine || moment->microsecond % 1000 != 0) return std::nullopt;
  const std::int64_t days = moment->has_date ? moment->DaysSince1970() + kDaysBefore1970 : 0;
  if (moment->has_date && days < kFirstOfMarch1900) return std::nullopt;
  return static_cast<double>(days) +
         static_cast<double>(moment->MicrosecondsSinceMidnight()) / kMicrosInDay;
}

}  // namespace

size_t ExcelLength(std::string_view text) {
  const auto starts_pair = [](unsigned char byte) { return byte >= 0xF0; };
  return CountCharacters(text) + std::ranges::count_if(text, starts_pair);
}

void AppendSheetText(std::string& xml, std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '&' || c == '<' || c == '>' || c == '"' || c == '\r') {
      fmt::format_to(std::back_inserter(xml), "&#{};", int{c});
    } else if (c == '_' && LooksLikeEscape(text.substr(at))) {
      xml += "_x005F_";
    } else if (const auto code = ForbiddenInXml(text.substr(at))) {
      fmt::format_to(std::back_inserter(xml), "_x{:04X}_", *code);
      if (*code > ' ') at += 2;
    } else {
      xml += c;
    }
  }
}

std::string CellStyles() {
  constexpr size_t kFirstCustomFormat = 164;
  std::vector<std::string> codes(kMomentFormats.begin(), kMomentFormats.end());
  codes.emplace_back("0");
  for (int places = 1; places <= kMostDecimalPlaces; ++places)
    codes.push_back("0." + std::string(places, '0'));
  const auto style = [](size_t format, int font, std::string_view more) {
    return fmt::format(R"(<xf numFmtId="{}" fontId="{}" fillId="0" borderId="0" xfId="0"{}/>)",
                       format, font, more);
  };
  std::string formats;
  std::string styles = style(0, 0, "") + style(0, 1, R"( quotePrefix="1" applyFont="1")") +
                       style(0, 0, R"( quotePrefix="1")");
  for (size_t i = 0; i < codes.size(); ++i) {
    formats += fmt::format(R"(<numFmt numFmtId="{}" formatCode=")", kFirstCustomFormat + i);
    AppendSheetText(formats, codes[i]);
    formats += R"("/>)";
    styles += style(kFirstCustomFormat + i, 0, R"( applyNumberFormat="1")");
  }
  return fmt::format(
      R"(<numFmts count="{0}">{1}</numFmts>)"
      R"(<fonts count="2"><font>{2}</font><font><b/>{2}</font></fonts>)"
      R"(<fills count="2"><fill><patternFill patternType="none"/></fill>)"
      R"(<fill><patternFill patternType="gray125"/></fill></fills>)"
      R"(<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>)"
      R"(<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>)"
      R"(</cellStyleXfs><cellXfs count="{3}">{4}</cellXfs>)"
      R"(<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>)",
      codes.size(), formats, R"(<sz val="11"/><name val="Calibri"/><family val="2"/>)",
      kDateStyle + codes.size(), styles);
}

SheetColumn::SheetColumn(const engine::SqlType& type, size_t index) {
  for (size_t number = index + 1; number > 0; number = (number - 1) / 26)
    letters_.insert(0, 1, static_cast<char>('A' + ((number - 1) % 26)));
  const std::string& name = type.name;
  if (name == "BOOLEAN") {
    kind_ = Kind::kBoolean;
  } else if (name == "FLOAT" || name == "DOUBLE") {
    kind_ = Kind::kFloat;
  } else if (name.ends_with("INT") || name.ends_with("INTEGER") || name == "BIGNUM" ||
             name == "DECIMAL") {
    kind_ = Kind::kExact;
    style_ = type.scale <= kMostDecimalPlaces ? kWholeStyle + type.scale : kGeneralStyle;
  } else if (name == "DATE" || name == "TIME" || name == "TIME_NS") {
    kind_ = Kind::kMoment;
    style_ = name == "DATE" ? kDateStyle : kTimeStyle;
  } else if (name.starts_with("TIMESTAMP")) {
    kind_ = Kind::kMoment;
    style_ = name.starts_with("TIMESTAMPTZ") ? kUtcStyle : kTimestampStyle;
  }
}

size_t SheetColumn::least_width() const {
  return kind_ == Kind::kMoment ? kMomentFormats.at(style_ - kDateStyle).size() : 0;
}

void SheetColumn::AppendCell(std::string& xml, int64_t row, std::string_view value) const {
  const auto out = std::back_inserter(xml);
  const auto append_number = [&](auto number) {
    fmt::format_to(out, FMT_COMPILE(R"(<c r="{}{}" s="{}"><v>{}</v></c>)"), letters_, row, style_,
                   number);
  };
  if (kind_ == Kind::kBoolean) {
    fmt::format_to(out, R"(<c r="{}{}" t="b"><v>{:d}</v></c>)", letters_, row, value == "true");
  } else if ((kind_ == Kind::kExact && HasFewDigits(value)) ||
             (kind_ == Kind::kFloat && IsOrdinaryFloat(value))) {
    append_number(value);
  } else if (const auto serial = kind_ == Kind::kMoment ? SerialOf(value) : std::nullopt) {
    append_number(*serial);
  } else {
    const bool may_be_misread = value.substr(0, 1).find_first_of("=+-@'.0123456789") == 0;
    AppendText(xml, row, may_be_misread ? kQuotedStyle : kGeneralStyle, value);
  }
}

void SheetColumn::AppendHeading(std::string& xml, std::string_view name) const {
  AppendText(xml, 1, kHeadingStyle, name);
}

// The text is inline, since a table of shared strings would have to stay in memory.
void SheetColumn::AppendText(std::string& xml, int64_t row, int style,
                             std::string_view text) const {
  fmt::format_to(std::back_inserter(xml),
                 FMT_COMPILE(R"(<c r="{}{}" s="{}" t="inlineStr"><is><t xml:space="preserve">)"),
                 letters_, row, style);
  AppendSheetText(xml, text);
  xml += "</t></is></c>";
}

}  // namespace lakana::query
