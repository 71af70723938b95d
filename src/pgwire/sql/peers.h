// A quoted string or a parameter takes its type from what stands beside it. This finds that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "pgwire/sql/nested_tokens.h"

namespace lakana::pgwire {

// kAlternative is for the arguments of a call such as `coalesce`, and for the results of a CASE.
enum class Relation : std::uint8_t { kCompared, kAlternative, kAdded, kSubtracted, kMultiplied };

struct Peer {
  TokenRange range;
  Relation relation;
};

// Returns nothing unless an expression with a type of its own stands beside the value.
std::optional<Peer> PeerOf(const NestedTokens& sql, TokenRange value);
// Whether the range is more than a string, a parameter or NULL.
bool HasOwnType(const NestedTokens& sql, TokenRange range);
// Returns the token after a value with its signs, arguments and casts, or `begin` if none is there.
std::size_t OperandEnd(const NestedTokens& sql, std::size_t begin);
// Returns the left side of the comparison whose operator starts at `end`.
TokenRange SideBefore(const NestedTokens& sql, std::size_t end);
// Returns the token after the operator, such as `<=`, that starts at `at`, or `at` if none does.
std::size_t ComparisonEnd(const NestedTokens& sql, std::size_t at);

struct Argument {
  std::string function;  // In lower case.
  std::size_t position = 0;
};

// Returns nothing unless the value is a whole argument, among the first few of its call.
std::optional<Argument> ArgumentOf(const NestedTokens& sql, TokenRange value);

}  // namespace lakana::pgwire
