#include "base/ids.h"

#include <sodium.h>

#include <fmt/format.h>

#include "base/hash.h"

namespace lakana {

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  randombytes_buf(bytes.data(), count);
  return bytes;
}

std::string NewId() { return ToHex(RandomBytes(16)); }

std::string NewUuid() {
  std::string bytes = RandomBytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);  // Version 4.
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);  // Variant 1.
  const std::string hex = ToHex(bytes);
  return fmt::format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4),
                     hex.substr(16, 4), hex.substr(20));
}

int64_t RandomPositive() {
  uint64_t bits = 0;
  while (bits >> 1 == 0) randombytes_buf(&bits, sizeof bits);
  return static_cast<int64_t>(bits >> 1);
}

double RandomFraction() { return randombytes_random() / 0x1p32; }

}  // namespace lakana
