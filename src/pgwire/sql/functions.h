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
// For a function that keeps an integer's type in the engine, but gives a fraction in PostgreSQL.
std::optional<std::string> FractionPattern(std::string_view function, std::size_t arguments);
// For a function with a template such as 'YYYY-MM-DD'. Throws if it can't be translated.
std::optional<std::string> TemplatePattern(std::string_view function, std::size_t arguments,
                                           const std::optional<std::string>& text);
// For `extract` and `date_part`. The field is the first argument, as text. `field` is that text,
// if it is a literal.
std::string ExtractPattern(std::string_view function, const std::optional<std::string>& field);
std::optional<std::string> TruncatePattern(const std::optional<std::string>& field);
// For a function such as `has_table_privilege`. The caller's name follows its arguments.
std::optional<std::string> PrivilegePattern(std::string_view function, std::size_t arguments);
// Returns the type of a parameter that is a whole argument.
std::optional<std::string_view> ArgumentType(std::string_view function, std::size_t position);
// For a cast to a type such as `regclass`, which is an oid that reads as a name. If `as_name`, the
// result is cast on to text.
std::optional<std::string> LookUpPattern(std::string_view type, bool as_name);
std::optional<std::string_view> EngineTypeFor(std::string_view type);
// Returns a type's name as `pg_type` has it, such as `int4` for `integer`.
std::string CatalogNameOf(const std::string& type);

}  // namespace lakana::pgwire
