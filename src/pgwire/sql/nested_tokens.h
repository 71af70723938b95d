// A query's tokens, with the ends of its brackets and of its CASE expressions.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/tokens.h"

namespace lakana::pgwire {

// The tokens [begin, end).
struct TokenRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool empty() const { return begin >= end; }
};

class NestedTokens : public engine::TokenizedSql {
 public:
  using Words = std::initializer_list<std::string_view>;

  // Throws kQuery if the nesting is too deep.
  explicit NestedTokens(const std::string& sql);

  // Returns the token after `index`, or after the group that it opens.
  std::size_t Skip(std::size_t index) const { return after_[index]; }
  bool OpensGroup(std::size_t index) const {
    return index < after_.size() && after_[index] > index + 1;
  }
  TokenRange Inside(std::size_t open) const { return {open + 1, Skip(open) - 1}; }
  // Returns the token that opens the group which holds `index` or ends there, or kNoPosition.
  std::size_t Enclosing(std::size_t index) const;

  bool IsAny(std::size_t index, Words words) const;
  // Like IsAny, but false after a dot or `AS`, where any word is a name.
  bool IsKeyword(std::size_t index, Words words) const;
  bool IsReserved(std::size_t index) const;  // Whether it is a word that starts no value.
  bool StartsQuery(std::size_t index) const;
  bool IsName(std::size_t index) const;
  bool IsCast(std::size_t index) const;  // Whether `::` starts here.
  // Returns the first of `words` outside any group, or the range's end.
  std::size_t Find(TokenRange range, Words words) const;
  std::vector<TokenRange> SplitAt(TokenRange range, Words words) const;
  bool Holds(TokenRange range, Words words) const;

  // Returns the token after the number that starts at `index`, or `index` if none does.
  std::size_t NumberEnd(std::size_t index) const;
  // Returns the text of a string, if the range is only that.
  std::optional<std::string> Literal(TokenRange range) const;

 private:
  std::vector<std::size_t> after_;
  std::vector<std::size_t> enclosing_;
};

}  // namespace lakana::pgwire
