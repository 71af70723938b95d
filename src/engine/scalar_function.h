// Adds a function of our own to the engine's SQL. The allow-list keeps it out of users' queries, as
// long as its name starts with `__lakana_`.
#pragma once

#include "engine/duckdb_library.h"

namespace lakana::engine {

// The function takes any arguments, and is called for NULLs too. No exception may leave `compute`
// or `bind`.
void RegisterScalarFunction(duckdb_connection connection, const char* name, duckdb_type result,
                            duckdb_scalar_function_t compute,
                            duckdb_scalar_function_bind_t bind = nullptr);

}  // namespace lakana::engine
