// Rewritten SQL that knows where each of its bytes came from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lakana::pgwire {

class TracedSql {
 public:
  TracedSql() = default;
  // Text of our own, which stands for what is at `origin`.
  TracedSql(std::string_view text, std::size_t origin)
      : text_(text), origins_(text.size(), static_cast<std::uint32_t>(origin)) {}
  // The bytes [begin, end) of `source`.
  static TracedSql Copy(std::string_view source, std::size_t begin, std::size_t end);
  // Puts the arguments in the places of `@1` to `@9`, and the last one in the place of `@$`.
  static TracedSql Fill(std::string_view pattern, const std::vector<TracedSql>& arguments,
                        std::size_t origin);

  // Throws kTooLarge, since patterns that use an argument twice double the text at each level.
  TracedSql& operator+=(const TracedSql& more);

  TracedSql Slice(std::size_t begin, std::size_t end) const;

  const std::string& text() const { return text_; }
  // REQUIRES: the text isn't empty.
  std::size_t OriginOf(std::size_t offset) const {
    return offset < origins_.size() ? origins_[offset] : origins_.back() + 1;
  }

 private:
  std::string text_;
  std::vector<std::uint32_t> origins_;
};

}  // namespace lakana::pgwire
