#include "engine/scalar_function.h"

#include <fmt/format.h>

#include "base/error.h"

namespace lakana::engine {

void RegisterScalarFunction(duckdb_connection connection, const char* name, duckdb_type result,
                            duckdb_scalar_function_t compute, duckdb_scalar_function_bind_t bind) {
  const DuckDbLibrary& duck = Duck();
  duckdb_scalar_function function = duck.create_scalar_function();
  duckdb_logical_type any = duck.create_logical_type(DUCKDB_TYPE_ANY);
  duckdb_logical_type returned = duck.create_logical_type(result);
  duck.scalar_function_set_name(function, name);
  duck.scalar_function_set_varargs(function, any);
  duck.scalar_function_set_return_type(function, returned);
  duck.scalar_function_set_special_handling(function);
  duck.scalar_function_set_function(function, compute);
  if (bind != nullptr) duck.scalar_function_set_bind(function, bind);
  const duckdb_state state = duck.register_scalar_function(connection, function);
  duck.destroy_logical_type(&any);
  duck.destroy_logical_type(&returned);
  duck.destroy_scalar_function(&function);
  if (state != DuckDBSuccess)
    throw Error(ErrorKind::kUnavailable, fmt::format("DuckDB refuses the function {}", name));
}

}  // namespace lakana::engine
