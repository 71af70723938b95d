// Finds and counts bytes sixteen at a time, with the compiler's vector types.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace lakana::ingest {

// A comparison of these gives -1 in each lane where it holds, and 0 in the others.
using ByteVector = signed char __attribute__((vector_size(16)));
inline constexpr std::ptrdiff_t kVectorBytes = sizeof(ByteVector);

inline ByteVector Repeated(char c) { return ByteVector{} + static_cast<signed char>(c); }

inline ByteVector LoadVector(const char* at) {
  ByteVector bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

// Returns the first lane that is set, or kVectorBytes.
inline int FirstLane(ByteVector lanes) {
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(16)));
  return std::countr_zero(__builtin_ia32_pmovmskb128(std::bit_cast<Chars>(lanes)) | 0x10000U);
#else
  static_assert(std::endian::native == std::endian::little);
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2> >(lanes);
  return low != 0 ? std::countr_zero(low) / 8 : 8 + (std::countr_zero(high) / 8);
#endif
}

// Returns the first byte for which `test`, a function of a ByteVector, holds, or `end`.
template <typename Test>
inline const char* FindByte(const char* at, const char* end, const Test& test) {
  for (; end - at >= kVectorBytes; at += kVectorBytes) {
    if (const int lane = FirstLane(test(LoadVector(at))); lane < kVectorBytes) return at + lane;
  }
  while (at != end && test(Repeated(*at))[0] == 0) ++at;
  return at;
}

// Counts the bytes for which `test` holds. It gets each byte and the one after it, or 0.
template <typename Test>
std::int64_t CountBytes(std::string_view text, const Test& test) {
  std::int64_t count = 0;
  while (std::ssize(text) > kVectorBytes) {
    ByteVector sums{};
    for (int i = 0; i < INT8_MAX && std::ssize(text) > kVectorBytes; ++i) {
      sums -= test(LoadVector(text.data()), LoadVector(text.data() + 1));
      text.remove_prefix(kVectorBytes);
    }
    for (int lane = 0; lane < kVectorBytes; ++lane) count += sums[lane];
  }
  for (size_t i = 0; i < text.size(); ++i)
    count -= test(Repeated(text[i]), Repeated(i + 1 < text.size() ? text[i + 1] : '\0'))[0];
  return count;
}

// Like `==`, which calls memcmp, but faster for short texts.
[[gnu::always_inline]] inline bool AreSameBytes(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  // The two ends may overlap.
  const auto have_same_ends = [&](auto width) {
    return std::memcmp(a.data(), b.data(), width) == 0 &&
           std::memcmp(a.data() + size - width, b.data() + size - width, width) == 0;
  };
  if (size < 2 || size > 16) return a == b;
  if (size >= 8) return have_same_ends(std::integral_constant<size_t, 8>());
  if (size >= 4) return have_same_ends(std::integral_constant<size_t, 4>());
  return have_same_ends(std::integral_constant<size_t, 2>());
}

inline const char* FindLineEnd(const char* at, const char* end) {
  return FindByte(at, end, [](ByteVector c) { return (c == '\n') | (c == '\r'); });
}

inline const char* FindNonAscii(const char* at, const char* end) {
  return FindByte(at, end, [](ByteVector c) { return c < 0; });
}

}  // namespace lakana::ingest
