// The protocol's big-endian integers and its strings.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "pgwire/protocol/sql_error.h"

namespace lakana::pgwire {

template <typename Integer>
void StoreInteger(char* place, Integer value) {
#pragma GCC unroll 16
  for (std::size_t i = 0; i < sizeof value; ++i)
    place[i] = static_cast<char>(value >> (8 * (sizeof value - 1 - i)));
}

template <typename Integer>
void PutInteger(std::string& out, Integer value) {
  std::array<char, sizeof value> bytes{};
  StoreInteger(bytes.data(), value);
  out.append(bytes.data(), bytes.size());
}

// Reading past the end is a protocol violation.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool AtEnd() const { return rest_.empty(); }
  void RequireEnd() const {
    if (!AtEnd()) throw SqlError(sqlstate::kProtocolViolation, "a message or a value is too long");
  }

  std::string_view Bytes(std::size_t count) {
    if (count > rest_.size())
      throw SqlError(sqlstate::kProtocolViolation, "a message or a value ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::string_view Rest() { return Bytes(rest_.size()); }
  // Reads text that ends with a zero byte.
  std::string Text() {
    std::string text(Bytes(rest_.find('\0')));
    Bytes(1);
    return text;
  }
  template <typename Integer>
  Integer Take() {
    std::uint64_t value = 0;
    for (const char byte : Bytes(sizeof(Integer)))
      value = value << 8U | static_cast<std::uint8_t>(byte);
    return static_cast<Integer>(value);
  }

 private:
  std::string_view rest_;
};

}  // namespace lakana::pgwire
