// Puts a project's variables and macros into a query.
#pragma once

#include <string>
#include <string_view>

#include "engine/sql/definitions.h"
#include "engine/sql/parsed_query.h"

namespace lakana::engine {

// Fills in the query's `substitutions`, `variables` and `macros`. Throws kQuery for an unknown
// variable, a macro that calls itself, and an argument that a macro would misread. The error has a
// place if that is in a macro, else an offset.
void Substitute(ParsedQuery& query, const Definitions& definitions, Engine& engine,
                const Cancellation& cancel);

// Has the engine create the macro, which finds unknown columns and functions. Throws as Substitute
// does.
void CheckMacro(const Macro& macro, const Definitions& definitions, Engine& engine,
                const Cancellation& cancel);

// What a view stores, so that it needs no project: the statements of the macros that `sql` uses,
// and then `sql`, all with the variables' values and the tables' namespaces written out.
std::string ViewSql(std::string_view sql, const Definitions& definitions, Engine& engine,
                    const Cancellation& cancel);
ParsedQuery ParseView(std::string_view view_sql, Engine& engine, const Cancellation& cancel);

}  // namespace lakana::engine
