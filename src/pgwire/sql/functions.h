// PostgreSQL's functions and casts that the engine lacks or defines differently, in its SQL. A
// pattern is what TracedSql::Fill takes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "pgwire/sql/session_facts.h"

namespace lakana::pgwire {

// Names are in lower case. Each of these returns nothing where the engine's own meaning is right.

// Returns the value of a function such as `current_user`.
std::optional<std::string> SessionValue(std::string_view function, const SessionFacts& session);
std::optional<std::string> CallPattern(std::string_view function, std::size_t arguments);
// For `extract` and `date_part`. The field is the first argument, as text.
std::string ExtractPattern(std::string_view function, std::string_view field);
// For a cast to a type such as `regclass`, which is an oid that reads as a name. If `as_name`, the
// result is cast on to text.
std::optional<std::string> LookUpPattern(std::string_view type, bool as_name);
std::optional<std::string_view> EngineTypeFor(std::string_view type);

// Converts the pattern of SIMILAR TO to a regular expression.
std::string RegexOfSimilar(std::string_view pattern);

}  // namespace lakana::pgwire
