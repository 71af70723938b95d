// Splits JSON text into records. Unlike a general parser, this keeps every number's digits and
// every value's line, and accepts what people and Python write: NaN, comments, a trailing comma.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/reading.h"
#include "ingest/rows/pieces.h"
#include "ingest/values/cell.h"
#include "ingest/values/plain.h"

namespace lakana::ingest {

// A record's values lie in one array, each followed by those inside it.
struct JsonValue {
  enum class Kind : std::uint8_t { kNull, kLiteral, kString, kArray, kObject };

  struct Iterator {
    const JsonValue& operator*() const { return *at; }
    void operator++() { at += at->inside + 1; }
    bool operator==(const Iterator& other) const = default;
    const JsonValue* at;
  };
  // These give an array's elements, or an object's members.
  Iterator begin() const { return {this + 1}; }
  Iterator end() const { return {this + 1 + inside}; }

  bool IsScalar() const { return kind < Kind::kArray; }
  Cell AsCell() const {
    return {text, kind == Kind::kString ? Cell::Kind::kString : Cell::Kind::kLiteral};
  }
  // Appends the value to `out` as compact JSON.
  void AppendTo(std::string& out) const;

  Kind kind = Kind::kNull;
  std::uint32_t inside = 0;  // The number of values inside it, at any depth.
  std::int64_t line = 0;
  std::string_view key;   // Set for a member of an object.
  std::string_view text;  // A string's content, or a number, `true` or `false` as written.
  Plain plain;
};

// The records are the objects at the top level, and those in arrays at the top level.
class JsonReader {
 public:
  JsonReader(const Reading& reading, Place start, const char* end);

  bool IsAtEnd() const { return rest_.empty() && !in_array_; }
  // Returns the record at `place()`, which is good until the next call.
  const JsonValue& Next();

  Place place() const { return {rest_.data(), line_, in_array_}; }
  const char* last_record_end() const { return last_record_end_; }

 private:
  void SkipToRecord();
  void ReadValue(std::string_view key, int depth);
  void ReadChildren(char close, int depth);
  inline std::string_view ReadString();
  std::string_view ReadEscapedString(std::string_view start);
  void ReadEscape(std::string& out);
  void ReadLiteral(JsonValue& value);
  // Consumes the comma after an item, unless `close` comes next.
  inline void TakeSeparator(char close);
  inline void SkipSpace();
  void SkipLinesAndComments();
  [[noreturn]] void Expected(std::string_view what) const;

  const Reading& reading_;
  std::string_view rest_;
  std::int64_t line_;
  bool in_array_;
  const char* last_record_end_ = nullptr;
  Place record_start_;                 // Its `at` is null between records.
  std::vector<JsonValue> values_;      // The current record.
  std::deque<std::string> unescaped_;  // The text of its strings that had escapes.
};

}  // namespace lakana::ingest
