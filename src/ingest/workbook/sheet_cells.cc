#include "ingest/workbook/sheet_cells.h"

#include <charconv>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/values/numbers.h"
#include "ingest/values/scan.h"
#include "ingest/workbook/xml.h"

namespace lakana::ingest {
namespace {

// Whether the formula in `place` adds up several cells of its own column, just above it.
bool SumsCellsAbove(std::string_view formula, CellPlace place) {
  if (Take(formula, "SUBTOTAL(")) {
    formula.remove_prefix(formula.find(',') + 1);
  } else if (!Take(formula, "SUM(")) {
    return false;
  }
  if (!formula.ends_with(')')) return false;
  const std::optional<CellRange> range = ParseCellRange(formula.substr(0, formula.size() - 1));
  if (!range) return false;
  const auto& [first, last] = *range;
  return first.column == place.column && last.column == place.column && first.row < last.row &&
         last.row < place.row && last.row + 2 >= place.row;
}

class CellReader : public XmlHandler {
 public:
  CellReader(const Reading& reading, const Book& book,
             const std::function<bool(const SheetCell&)>& visit)
      : reading_(reading), book_(book), visit_(visit) {}

  void Open(std::string_view name, XmlAttributes attributes) override {
    value_.Open(name);
    if (name == "c") {
      MoveTo(attributes["r"], {place_.row, place_.column + 1});
      type_ = attributes["t"];
      style_ = ParseInteger(attributes["s"]).value_or(0);
      value_.content.clear();
      is_formula_ = false;
      formula_.clear();
    } else if (name == "f") {
      is_formula_ = true;
      in_formula_ = true;
    } else if (name == "row") {
      MoveTo(attributes["r"], {place_.row + 1, 0});
    } else if (name == "mergeCell" && attributes["ref"].find(':') != kNoPosition) {
      if (const auto range = ParseCellRange(attributes["ref"])) merged.push_back(*range);
    }
  }

  void Characters(std::string_view text) override {
    value_.Characters(text);
    if (in_formula_) formula_ += text;
  }

  void Close(std::string_view name) override {
    value_.Close(name);
    in_formula_ = false;
    if (name == "c") EndCell();
  }

  bool HasEnough() const override { return has_enough_; }

  std::vector<CellRange> merged;

 private:
  using Kind = SheetCell::Kind;

  // A row or a cell without a `reference` follows the last one.
  void MoveTo(std::string_view reference, CellPlace otherwise) {
    const std::optional<CellPlace> place =
        reference.empty() ? otherwise : ParseCellPlace(reference);
    if (!place || place->row > kMostSheetRows || place->column > kMostSheetColumns) {
      FailAsDamagedWorkbook(
          reading_, fmt::format("what follows cell {} is outside the sheet", place_.Name()));
    }
    place_ = *place;
  }

  void EndCell() {
    const std::string_view value = value_.content;
    if (value.empty()) {
      // A formula that gives empty text has the type `str`.
      if (is_formula_ && type_ != "str") Visit(Kind::kUncomputed, "");
    } else if (type_ == "s") {
      VisitSharedText(ParseInteger(Trim(value)).value_or(-1));
    } else if (type_ == "b") {
      Visit(Kind::kLiteral, Trim(value) == "0" || Trim(value) == "false" ? "false" : "true");
    } else if (type_ == "e") {
      Visit(Kind::kError, value);
    } else if (type_.empty() || type_ == "n") {
      VisitNumber(Trim(value));
    } else {
      Visit(Kind::kText, UnescapeCellText(value));
    }
  }

  void VisitSharedText(std::int64_t index) {
    const std::vector<size_t>& starts = book_.text_starts;
    if (index < 0 || index >= std::ssize(starts) - 1)
      FailAsDamagedWorkbook(reading_, fmt::format("cell {} has lost its text", place_.Name()));
    const size_t size = starts[index + 1] - starts[index];
    if (size > 0) Visit(Kind::kText, std::string_view(book_.texts).substr(starts[index], size));
  }

  void VisitNumber(std::string_view written) {
    double number = 0;
    const char* const end = written.data() + written.size();
    const auto parsed = std::from_chars(written.data(), end, number);
    if (parsed.ec != std::errc() || parsed.ptr != end) return Visit(Kind::kText, written);
    const NumberFormat format =
        style_ < book_.formats.size() ? book_.formats[style_] : NumberFormat::kNumber;
    if (const auto moment = SerialToText(number, format, book_.epoch))
      return Visit(Kind::kText, *moment);
    // Some writers store a whole number exactly, and others a double with surplus digits.
    constexpr double kPastKeptDigits = 1e15;
    if (std::isfinite(number) && std::abs(number) >= kPastKeptDigits)
      return VisitLongNumber(written, number);
    Visit(Kind::kLiteral, number == std::trunc(number) && std::isfinite(number)
                              ? fmt::to_string(static_cast<std::int64_t>(number))
                              : fmt::to_string(number));
  }

  // Such a double's exact value has digits that nobody typed, so its shortest decimal form counts.
  void VisitLongNumber(std::string_view written, double number) {
    constexpr int kKeptDigits = 15;
    constexpr int kLongestId = 30;
    const std::string shortest = fmt::to_string(number);
    std::optional<Number> digits = ParseNumber(written, DecimalMark::kPoint);
    const bool is_exact = digits && !digits->has_mark && !digits->has_exponent;
    if (!is_exact) digits = ParseNumber(shortest, DecimalMark::kPoint);
    if (!digits || digits->Places() > 0 || digits->WholeDigits() > kLongestId)
      return Visit(Kind::kLiteral, shortest);
    std::string plain;
    digits->AppendPlain(plain);
    const bool may_be_rounded = !is_exact || digits->size <= kKeptDigits;
    Visit(Kind::kLiteral, digits->FitsLong() || !may_be_rounded ? plain : shortest, may_be_rounded);
  }

  void Visit(Kind kind, std::string_view text, bool may_be_rounded = false) {
    if (place_.row == 0 || place_.column == 0 ||
        std::pair(place_.row, place_.column) <= std::pair(visited_.row, visited_.column)) {
      FailAsDamagedWorkbook(reading_, fmt::format("cell {} is out of order", place_.Name()));
    }
    visited_ = place_;
    has_enough_ = has_enough_ || !visit_({place_, kind, is_formula_, text,
                                          SumsCellsAbove(formula_, place_), may_be_rounded});
  }

  const Reading& reading_;
  const Book& book_;
  const std::function<bool(const SheetCell&)>& visit_;
  CellPlace visited_;
  bool has_enough_ = false;

  // The cell that is being read.
  CellPlace place_;
  std::string type_;
  size_t style_ = 0;
  bool is_formula_ = false;
  bool in_formula_ = false;
  std::string formula_;
  RichText value_;
};

}  // namespace

std::vector<CellRange> ReadSheetCells(const Reading& reading, const ZipArchive& archive,
                                      const Book& book, const Sheet& sheet,
                                      const std::function<bool(const SheetCell&)>& visit) {
  CellReader reader(reading, book, visit);
  ReadXml(reading, archive, sheet.entry, reader);
  return std::move(reader.merged);
}

}  // namespace lakana::ingest
