// DuckDB's C API, loaded on first use, so that only the engine's process pays for the library.
// Private to this folder.
#pragma once

#include <duckdb.h>

// It is newer than our header. Unlike the other way to set a string, it doesn't check for UTF-8.
// NOLINTNEXTLINE(readability-identifier-naming): this is DuckDB's name.
extern "C" void duckdb_unsafe_vector_assign_string_element_len(duckdb_vector vector, idx_t index,
                                                               const char* text, idx_t length);

namespace lakana::engine {

// clang-format off
#define LAKANA_DUCKDB_FUNCTIONS(X)                                                              \
  X(array_type_child_type) X(column_count) X(column_logical_type) X(connect) X(create_config)   \
  X(data_chunk_get_size) X(data_chunk_get_vector) X(decimal_scale) X(decimal_width)             \
  X(destroy_config) X(destroy_data_chunk) X(destroy_logical_type) X(destroy_prepare)            \
  X(destroy_result) X(disconnect) X(fetch_chunk) X(free) X(get_type_id) X(interrupt)            \
  X(list_type_child_type) X(list_vector_get_child) X(map_type_key_type) X(map_type_value_type)  \
  X(open_ext) X(prepare) X(prepare_error) X(prepared_statement_column_count)                    \
  X(prepared_statement_column_logical_type) X(prepared_statement_column_name) X(query)          \
  X(result_error) X(set_config) X(string_t_data) X(string_t_length) X(struct_type_child_count)  \
  X(struct_type_child_name) X(struct_type_child_type) X(struct_vector_get_child)                \
  X(validity_row_is_valid) X(vector_get_data) X(vector_get_validity)                            \
  X(create_logical_type) X(create_scalar_function) X(data_chunk_get_column_count)               \
  X(decimal_internal_type) X(destroy_scalar_function) X(register_scalar_function)               \
  X(scalar_function_get_bind_data) X(scalar_function_set_bind) X(scalar_function_set_bind_data) \
  X(scalar_function_set_bind_data_copy) X(scalar_function_set_error)                            \
  X(scalar_function_set_function) X(scalar_function_set_name)                                   \
  X(scalar_function_set_return_type) X(scalar_function_set_special_handling)                    \
  X(scalar_function_set_varargs) X(vector_assign_string_element_len) X(vector_get_column_type)  \
  X(bind_varchar_length) X(execute_prepared) X(create_task_state) X(destroy_task_state)         \
  X(execute_tasks_state) X(finish_execution) X(union_type_member_count)                         \
  X(union_type_member_name) X(union_type_member_type) X(execute_prepared_streaming)           \
  X(bind_add_result_column) X(bind_get_parameter) X(bind_set_bind_data) X(create_decimal_type)  \
  X(create_list_type) X(create_table_function) X(data_chunk_set_size) X(destroy_table_function) \
  X(destroy_value) X(function_get_bind_data) X(function_get_init_data) X(function_set_error)    \
  X(get_varchar) X(init_get_bind_data) X(init_set_init_data) X(init_set_max_threads)            \
  X(list_vector_reserve) X(list_vector_set_size) X(register_table_function)                     \
  X(table_function_add_parameter) X(table_function_set_bind) X(table_function_set_function)     \
  X(table_function_set_init) X(table_function_set_name) X(vector_ensure_validity_writable)      \
  X(unsafe_vector_assign_string_element_len) X(nparams) X(parameter_name) X(param_logical_type)
// clang-format on

struct DuckDbLibrary {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define LAKANA_DECLARE(name) decltype(&duckdb_##name) name = nullptr;
  LAKANA_DUCKDB_FUNCTIONS(LAKANA_DECLARE)
#undef LAKANA_DECLARE
};

// Throws kUnavailable if the library is missing.
const DuckDbLibrary& Duck();

}  // namespace lakana::engine
