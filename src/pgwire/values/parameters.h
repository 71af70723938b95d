// Reads the values that a client gives for `$1`, `$2` and so on.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pgwire/protocol/messages.h"

namespace lakana::pgwire {

// A value as the text that the engine casts to `type`, exactly.
struct Parameter {
  std::string type;
  std::optional<std::string> text;
};

// A type that we don't know is text. A numeric gets as many digits as its value has.
Parameter ReadParameter(Oid type, Format format, const std::optional<std::string>& bytes);

// The engine would take the first number of '01/03/26' for the year, and PostgreSQL doesn't.
bool IsAmbiguousDate(std::string_view text);
inline constexpr std::string_view kAmbiguousDate =
    "a date must start with a year of four digits here, as in 2026-01-31";

// Returns the elements of an array's literal, such as `{1,"a b",NULL}`.
std::vector<std::optional<std::string>> ReadArrayLiteral(std::string_view array);
// Converts an array's literal to the literal of a list of texts.
std::string ListLiteralOf(std::string_view array);

}  // namespace lakana::pgwire
