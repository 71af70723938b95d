// Rows of a result with their values unconverted, as they pass from the engine's process to ours.
//
// A batch is one byte that says whether it is the last, and then its rows' values in order. Each
// value starts with a tag. A value of fixed size is laid out as in DuckDB, except that every
// DECIMAL takes 16 bytes. Text and BLOBs have a length, and a list has the number of values that
// follow.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"

namespace lakana::engine {

// The tag of a value of fixed size is that size.
enum class ValueTag : std::uint8_t { kNull = 0, kBytes = 'B', kList = 'L' };

struct Interval {
  std::int32_t months;
  std::int32_t days;
  std::int64_t micros;
};

// Reads one batch. Taking a value of another shape than the next one throws kInternal.
class Batch {
 public:
  Batch() : Batch(std::string(1, '\0')) {}
  explicit Batch(std::string bytes) : bytes_(std::move(bytes)) {}

  static bool IsLast(std::string_view bytes) { return bytes.starts_with('\1'); }
  bool IsLast() const { return IsLast(bytes_); }
  bool AtEnd() const { return at_ == bytes_.size(); }

  // Takes the next value only if it is NULL.
  bool TakeNull() {
    const bool is_null = !AtEnd() && static_cast<ValueTag>(bytes_[at_]) == ValueTag::kNull;
    at_ += is_null ? 1 : 0;
    return is_null;
  }
  template <typename T>
  T Take() {
    return Tagged<T>(static_cast<ValueTag>(sizeof(T)));
  }
  std::string_view TakeBytes() {
    const auto size = Tagged<std::uint32_t>(ValueTag::kBytes);
    return {Advance(size), size};
  }
  std::uint64_t TakeListSize() { return Tagged<std::uint64_t>(ValueTag::kList); }

 private:
  template <typename T>
  T Tagged(ValueTag tag) {
    const char* start = Advance(1 + sizeof(T));
    if (static_cast<ValueTag>(*start) != tag) ThrowMismatch();
    T value;
    std::memcpy(&value, start + 1, sizeof value);
    return value;
  }
  const char* Advance(std::size_t size) {
    if (size > bytes_.size() - at_) ThrowMismatch();
    at_ += size;
    return bytes_.data() + at_ - size;
  }
  [[noreturn]] static void ThrowMismatch() {
    throw Error(ErrorKind::kInternal, "a result's value doesn't have its column's type");
  }

  std::string bytes_;
  std::size_t at_ = 1;
};

}  // namespace lakana::engine
