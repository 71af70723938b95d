// The values of one column for some rows, in Parquet's plain encoding.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace lakana::ingest {

static_assert(std::endian::native == std::endian::little, "Parquet's numbers are little-endian");

// Parquet's account of where a value or a NULL stands among lists and structs.
struct Level {
  std::uint8_t repetition = 0;  // The depth of the list that it continues, or 0 for a new row.
  std::uint8_t definition = 0;  // How many of the nodes on its path are present.

  Level Deeper(int nodes) const {
    return {repetition, static_cast<std::uint8_t>(definition + nodes)};
  }
  bool operator==(const Level& other) const = default;
};

// The most digits of a decimal that is stored as a long. A wider one takes sixteen bytes.
inline constexpr int kLongDecimalDigits = 18;

class PageBuffer {
 public:
  struct Run {
    Level level;
    std::uint32_t count = 0;
  };

  // Call this for each value and each NULL.
  [[gnu::always_inline]] void AddLevel(Level level, std::uint32_t count = 1) {
    if (runs_.empty() || runs_.back().level != level) StartRun(level);
    runs_.back().count += count;
  }

  // A boolean takes a byte until the page is written.
  template <typename T>
  [[gnu::always_inline]] void Add(T value) {
    std::memcpy(Extend(sizeof value), &value, sizeof value);
  }

  void AddText(std::string_view text) {
    const auto size = static_cast<std::uint32_t>(text.size());
    char* const at = Extend(sizeof size + text.size());
    std::memcpy(at, &size, sizeof size);
    std::ranges::copy(text, at + sizeof size);
  }

  void AddBigEndian(__uint128_t value) {
    Add(__builtin_bswap64(static_cast<std::uint64_t>(value >> 64)));
    Add(__builtin_bswap64(static_cast<std::uint64_t>(value)));
  }

  const std::vector<Run>& runs() const { return runs_; }
  std::string_view values() const { return {bytes_.data(), size_}; }

  // Keeps the memory, for the next rows.
  void Clear() {
    runs_.clear();
    size_ = 0;
  }

 private:
  // These two are apart, so that the functions which run for each value stay small.
  [[gnu::noinline]] void StartRun(Level level) { runs_.push_back({level}); }
  [[gnu::noinline]] void Grow() { bytes_.resize(std::max(size_, bytes_.size() * 2)); }

  [[gnu::always_inline]] char* Extend(size_t more) {
    size_ += more;
    if (size_ > bytes_.size()) Grow();
    return bytes_.data() + size_ - more;
  }

  std::vector<Run> runs_;
  std::vector<char> bytes_;
  size_t size_ = 0;
};

}  // namespace lakana::ingest
