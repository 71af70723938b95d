// How one column of a text file is read: its type, and the conversion of its values.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/schema.h"
#include "ingest/reading.h"
#include "ingest/rows/page_buffer.h"
#include "ingest/values/cell.h"
#include "ingest/values/plain.h"

namespace lakana::ingest {

struct Column {
  enum class Origin : std::uint8_t { kInferred, kDeclared, kTable };
  // The ways in which a conversion may change a value. Each gets a note.
  enum class Change : std::uint8_t {
    kMissing,
    kTrimmed,
    kRounded,
    kUnpadded,
    kNegated,
    kTakenAsUtc,
    kShortYear
  };

  // Returns a column of any type, for which the file has no values.
  static Column Absent(const iceberg::Type& type);
  // Adds a field to a struct. A row is a struct too.
  void AddField(std::string field_name, Column field);

  // Adds the cell's value or NULL to `page`, and returns false for NULL. Throws if the type, which
  // isn't nested, can't hold the value exactly. `level` is that of a NULL.
  bool Add(const Cell& cell, const Plain& plain, std::int64_t line, const Reading& reading,
           Level level = {}) {
    const bool has_value = (reading.choices.null_text.empty() && AddPlain(cell, plain)) ||
                           Convert(cell, line, reading);
    page.AddLevel(level.Deeper(has_value ? 1 : 0));
    return has_value;
  }
  void AddNull(Level level);

  // Whether the two give the same values for any text that both accept.
  bool ConvertsLike(const Column& other) const;

  void Tally(Change change, std::string_view value, std::int64_t count = 1);
  // Adds the tallies of a column that converted later rows.
  void AddTallies(const Column& later);
  // Tells the user what the conversions had to assume or change.
  void AddNotes(Reading& reading) const;

  std::string name;  // The name that messages show. For a nested field, a path like `address.zip`.
  iceberg::Type type;
  Origin origin = Origin::kInferred;
  bool nested = false;
  DecimalMark mark = DecimalMark::kPoint;
  DateOrder order = DateOrder::kDayFirst;
  bool empty_is_null = false;    // A program that quotes every cell has no other way to write NULL.
  std::vector<Column> children;  // A struct's fields, or a list's element.
  PageBuffer page;

  // The members below are for JSON.
  bool holds_json = false;  // Whether even a single value is kept as JSON text.
  std::string key;          // The key's first spelling.
  std::map<std::string, std::size_t, std::less<>> children_by_key;  // Has every spelling.
  std::int64_t last_object = 0;  // The number of the last object that had this key.

 private:
  struct Changed {
    std::int64_t count = 0;
    std::string first;
  };

  // Adds a value that needs no further thought, or else returns false.
  inline bool AddPlain(const Cell& cell, const Plain& plain);
  bool Convert(const Cell& cell, std::int64_t line, const Reading& reading);

  std::map<Change, Changed> changes_;
};

[[gnu::always_inline]] inline bool Column::AddPlain(const Cell& cell, const Plain& plain) {
  using enum iceberg::TypeId;
  using Form = Plain::Form;
  const auto add = [&](bool fits, auto value) {
    if (fits) page.Add(value);
    return fits;
  };
  const bool is_fraction = plain.form == Form::kFraction &&
                           (mark == DecimalMark::kPoint || cell.kind == Cell::Kind::kLiteral);
  const auto narrow = static_cast<std::int32_t>(plain.value);
  switch (type.id) {
    case kString:
      if (cell.text.empty() || cell.MayBePadded()) return false;
      page.AddText(cell.text);
      return true;
    case kLong:
      return add(plain.form == Form::kInteger || plain.form == Form::kWideInteger, plain.value);
    case kInt:
      return add(plain.form == Form::kInteger && narrow == plain.value, narrow);
    case kDouble:
      return add(plain.form == Form::kInteger || is_fraction, plain.real);
    case kBoolean:
      return add(plain.form == Form::kBoolean, plain.value != 0);
    case kDate:
      return add(plain.form == Form::kDate, narrow);
    case kTimestamp:
      return add(plain.form == Form::kTimestamp, plain.value);
    case kTimestampTz:
      return add(plain.form == Form::kTimestampTz, plain.value);
    case kDecimal: {
      if ((plain.form != Form::kInteger && !is_fraction) || type.precision > kLongDecimalDigits ||
          plain.places > type.scale || plain.whole_digits > type.precision - type.scale) {
        return false;
      }
      std::int64_t scaled = plain.value;
      for (int places = plain.places; places < type.scale; ++places) scaled *= 10;
      return add(true, scaled);
    }
    default:
      return false;
  }
}

}  // namespace lakana::ingest
