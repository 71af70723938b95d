#include "engine/connection.h"

#include <array>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/digest.h"
#include "engine/duckdb_errors.h"
#include "engine/parquet/partition_key.h"
#include "engine/pipe/row_pipe.h"
#include "engine/sql/quote.h"
#include "iceberg/shape.h"

namespace lakana::engine {
namespace {

// Indexed by DuckDB's type id. The last few types are newer than our C header.
constexpr std::array<const char*, 43> kTypeNames = {
    "UNKNOWN",       "BOOLEAN",     "TINYINT",     "SMALLINT",     "INTEGER",      "BIGINT",
    "UTINYINT",      "USMALLINT",   "UINTEGER",    "UBIGINT",      "FLOAT",        "DOUBLE",
    "TIMESTAMP",     "DATE",        "TIME",        "INTERVAL",     "HUGEINT",      "VARCHAR",
    "BLOB",          "DECIMAL",     "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", "ENUM",
    "LIST",          "STRUCT",      "MAP",         "UUID",         "UNION",        "BIT",
    "TIMETZ",        "TIMESTAMPTZ", "UHUGEINT",    "ARRAY",        "ANY",          "BIGNUM",
    "NULL",          "VARCHAR",     "INTEGER",     "TIME_NS",      "GEOMETRY",     "VARIANT",
    "TIMESTAMPTZ_NS"};

// Owns one of DuckDB's handles.
template <typename T>
struct Owned {
  explicit Owned(void (*destroy)(T*), T value = {}) : value(value), destroy(destroy) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { destroy(&value); }

  T value;
  void (*destroy)(T*);
};

std::string TakeString(const char* text) {
  std::string copy = text != nullptr ? text : "";
  Duck().free(const_cast<char*>(text));
  return copy;
}

// `column` is used only in the error message.
SqlType TakeType(duckdb_logical_type handle, std::string_view column, int depth = 0) {
  const DuckDbLibrary& duck = Duck();
  const Owned owner(duck.destroy_logical_type, handle);
  iceberg::CheckDepth(column, depth);
  const auto take = [&](duckdb_logical_type part) { return TakeType(part, column, depth + 1); };
  const size_t id = duck.get_type_id(handle);
  SqlType type{kTypeNames.at(id < kTypeNames.size() ? id : 0)};
  if (id == DUCKDB_TYPE_DECIMAL) {
    type.precision = duck.decimal_width(handle);
    type.scale = duck.decimal_scale(handle);
  } else if (id == DUCKDB_TYPE_LIST) {
    type.children.push_back({"element", take(duck.list_type_child_type(handle))});
  } else if (id == DUCKDB_TYPE_ARRAY) {
    type.children.push_back({"element", take(duck.array_type_child_type(handle))});
  } else if (id == DUCKDB_TYPE_MAP) {
    type.children.push_back({"key", take(duck.map_type_key_type(handle))});
    type.children.push_back({"value", take(duck.map_type_value_type(handle))});
  } else if (id == DUCKDB_TYPE_STRUCT) {
    for (idx_t i = 0; i < duck.struct_type_child_count(handle); ++i) {
      type.children.push_back({TakeString(duck.struct_type_child_name(handle, i)),
                               take(duck.struct_type_child_type(handle, i))});
    }
  } else if (id == DUCKDB_TYPE_UNION) {
    for (idx_t i = 0; i < duck.union_type_member_count(handle); ++i) {
      type.children.push_back({TakeString(duck.union_type_member_name(handle, i)),
                               take(duck.union_type_member_type(handle, i))});
    }
  }
  return type;
}

template <typename T>
T& Cell(duckdb_vector vector, idx_t row) {
  return static_cast<T*>(Duck().vector_get_data(vector))[row];
}

Json ReadValue(duckdb_vector vector, const SqlType& type, idx_t row) {
  const DuckDbLibrary& duck = Duck();
  if (!duck.validity_row_is_valid(duck.vector_get_validity(vector), row)) return nullptr;
  if (type.name == "VARCHAR") {
    auto& text = Cell<duckdb_string_t>(vector, row);
    return std::string(duck.string_t_data(&text), duck.string_t_length(text));
  }
  if (type.name == "BOOLEAN") return Cell<bool>(vector, row);
  if (type.name == "INTEGER") return Cell<int32_t>(vector, row);
  if (type.name == "BIGINT") return Cell<int64_t>(vector, row);
  if (type.name == "UBIGINT") return Cell<uint64_t>(vector, row);
  const auto member = [&](duckdb_vector parent, idx_t index, idx_t at) {
    return ReadValue(duck.struct_vector_get_child(parent, index), type.children[index].type, at);
  };
  Json value = type.name == "LIST" ? Json::array() : Json::object();
  if (type.name == "STRUCT") {
    for (idx_t i = 0; i < type.children.size(); ++i)
      value[type.children[i].name] = member(vector, i, row);
    return value;
  }
  if (type.name != "LIST" && type.name != "MAP") return nullptr;
  const auto [offset, length] = Cell<duckdb_list_entry>(vector, row);
  duckdb_vector items = duck.list_vector_get_child(vector);
  for (idx_t i = offset; i < offset + length; ++i) {
    if (type.name == "LIST") {
      value.push_back(ReadValue(items, type.children[0].type, i));
    } else {
      const Json key = member(items, 0, i);
      value[key.is_string() ? key.get<std::string>() : key.dump()] = member(items, 1, i);
    }
  }
  return value;
}

// Reads whole chunks of the result, until it has `enough` rows or there are no more.
Json ReadRows(duckdb_result& result, size_t enough = SIZE_MAX) {
  const DuckDbLibrary& duck = Duck();
  std::vector<SqlType> types;
  for (idx_t i = 0; i < duck.column_count(&result); ++i) {
    types.push_back(TakeType(duck.column_logical_type(&result, i), ""));
  }
  Json rows = Json::array();
  while (rows.size() < enough) {
    const Owned chunk(duck.destroy_data_chunk, duck.fetch_chunk(result));
    if (chunk.value == nullptr) break;
    for (idx_t row = 0; row < duck.data_chunk_get_size(chunk.value); ++row) {
      Json& values = rows.emplace_back(Json::array());
      for (idx_t i = 0; i < types.size(); ++i) {
        values.push_back(ReadValue(duck.data_chunk_get_vector(chunk.value, i), types[i], row));
      }
    }
  }
  if (const char* failure = duck.result_error(&result)) throw ConvertError(failure);
  return rows;
}

}  // namespace

Database OpenDatabase(const EngineOptions& options) {
  const DuckDbLibrary& duck = Duck();
  Owned config(duck.destroy_config);
  duck.create_config(&config.value);
  const auto set = [&](const char* name, const std::string& value) {
    if (duck.set_config(config.value, name, value.c_str()) != DuckDBSuccess) {
      throw Error(ErrorKind::kUnavailable, fmt::format("DuckDB refuses {} = {}", name, value));
    }
  };
  set("autoinstall_known_extensions", "false");
  set("autoload_known_extensions", "false");
  set("async_threads", "0");  // All files are local, so handing a read over only costs time.
  set("temp_directory", options.spill_folder);
  if (options.memory_limit > 0) set("memory_limit", fmt::format("{}B", options.memory_limit));
  if (options.threads > 0) set("threads", std::to_string(options.threads));

  duckdb_database database = nullptr;
  char* failure = nullptr;
  if (duck.open_ext(nullptr, &database, config.value, &failure) != DuckDBSuccess) {
    throw Error(ErrorKind::kUnavailable, "can't start DuckDB: " + TakeString(failure));
  }
  std::vector<std::string> folders;
  for (const auto& folder : options.folders) {
    // DuckDB checks a reader's path twice: as a glob, and as the file that the glob finds.
    folders.insert(folders.end(), {QuoteText(folder.native()), QuoteFile(folder)});
  }
  Connection connection(database);
  RegisterPartitionFunctions(connection.handle());
  RegisterPipeFunction(connection.handle());
  RegisterDigestFunction(connection.handle());
  const size_t cores = connection.Execute("SELECT current_setting('threads')::BIGINT").at(0).at(0);
  connection.Execute(fmt::format(
      "SET GLOBAL external_threads = {};"
      "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';"
      "SET GLOBAL errors_as_json = true; SET GLOBAL lambda_syntax = 'ENABLE_SINGLE_ARROW';"
      "SET GLOBAL allowed_directories = [{}]; SET GLOBAL enable_external_access = false;"
      "SET GLOBAL allowed_configs = ['enable_optimizer']; SET GLOBAL lock_configuration = true",
      cores, Join(folders, ", ")));
  return {database, cores};
}

Connection::Connection(duckdb_database database) {
  if (Duck().connect(database, &connection_) != DuckDBSuccess) {
    throw Error(ErrorKind::kInternal, "can't connect to DuckDB");
  }
}

Connection::~Connection() {
  Duck().destroy_prepare(&serializer_);
  Duck().disconnect(&connection_);
}

void Connection::Interrupt() { Duck().interrupt(connection_); }

void Connection::Optimize(bool wanted) {
  if (wanted == optimizes_) return;
  Query(fmt::format("SET SESSION enable_optimizer = {}", wanted));
  optimizes_ = wanted;
}

std::vector<Column> Connection::Describe(const std::string& sql) {
  const DuckDbLibrary& duck = Duck();
  Owned statement(duck.destroy_prepare);
  const auto prepare = [&](bool optimized) {
    Optimize(optimized);
    duck.destroy_prepare(&statement.value);
    return duck.prepare(connection_, sql.c_str(), &statement.value) == DuckDBSuccess;
  };
  // Try without the optimizer first: it changes no column, and its time grows faster than a query's
  // length. But the optimized plan is the one that runs, so only its failure counts.
  if (!prepare(false) && !prepare(true)) throw ConvertError(duck.prepare_error(statement.value));
  const idx_t count = duck.prepared_statement_column_count(statement.value);
  iceberg::CheckWidth("the result", count);
  std::vector<Column> columns(count);
  for (idx_t i = 0; i < count; ++i) {
    columns[i].name = TakeString(duck.prepared_statement_column_name(statement.value, i));
    columns[i].type =
        TakeType(duck.prepared_statement_column_logical_type(statement.value, i), columns[i].name);
  }
  return columns;
}

std::vector<Column> Connection::DescribeParameters(const std::string& sql) {
  const DuckDbLibrary& duck = Duck();
  Optimize(false);
  Owned statement(duck.destroy_prepare);
  if (duck.prepare(connection_, sql.c_str(), &statement.value) != DuckDBSuccess)
    throw ConvertError(duck.prepare_error(statement.value));
  std::vector<Column> parameters;
  for (idx_t i = 1; i <= duck.nparams(statement.value); ++i) {
    const std::string name = TakeString(duck.parameter_name(statement.value, i));
    if (duckdb_logical_type type = duck.param_logical_type(statement.value, i))
      parameters.push_back({name, TakeType(type, name)});
  }
  return parameters;
}

void Connection::Bind(const std::string& name, std::string_view json) {
  const DuckDbLibrary& duck = Duck();
  const std::string sql =
      fmt::format("SET VARIABLE {} = $1::VARCHAR::JSON::VARCHAR[]", QuoteName(name));
  Owned statement(duck.destroy_prepare);
  if (duck.prepare(connection_, sql.c_str(), &statement.value) != DuckDBSuccess)
    throw ConvertError(duck.prepare_error(statement.value));
  duck.bind_varchar_length(statement.value, 1, json.data(), json.size());
  Owned result(duck.destroy_result);
  if (duck.execute_prepared(statement.value, &result.value) != DuckDBSuccess)
    throw ConvertError(duck.result_error(&result.value));
}

Json Connection::Execute(const std::string& sql) {
  Optimize(true);
  return Query(sql);
}

duckdb_result Connection::Stream(const std::string& sql) {
  const DuckDbLibrary& duck = Duck();
  Optimize(true);
  Owned statement(duck.destroy_prepare);
  if (duck.prepare(connection_, sql.c_str(), &statement.value) != DuckDBSuccess)
    throw ConvertError(duck.prepare_error(statement.value));
  Owned result(duck.destroy_result);
  if (duck.execute_prepared_streaming(statement.value, &result.value) != DuckDBSuccess)
    throw ConvertError(duck.result_error(&result.value));
  return std::exchange(result.value, {});
}

Engine::NextRows Connection::Open(const std::string& sql) {
  constexpr size_t kBatchRows = 1024;
  const auto result = std::make_shared<Owned<duckdb_result>>(Duck().destroy_result, Stream(sql));
  return [result] { return ReadRows(result->value, kBatchRows); };
}

std::unique_ptr<BatchWriter> Connection::OpenBatches(const std::string& sql) {
  return std::make_unique<BatchWriter>(Stream(sql));
}

Json Connection::Query(const std::string& sql) {
  const DuckDbLibrary& duck = Duck();
  Owned result(duck.destroy_result);
  if (duck.query(connection_, sql.c_str(), &result.value) != DuckDBSuccess) {
    throw ConvertError(duck.result_error(&result.value));
  }
  return ReadRows(result.value);
}

std::string Connection::SyntaxTree(const std::string& sql) {
  constexpr const char* kQuestion =
      "SELECT json_serialize_sql($1::VARCHAR, skip_null := true, skip_empty := true)";
  const DuckDbLibrary& duck = Duck();
  if (serializer_ == nullptr) {
    Owned statement(duck.destroy_prepare);
    if (duck.prepare(connection_, kQuestion, &statement.value) != DuckDBSuccess)
      throw ConvertError(duck.prepare_error(statement.value));
    serializer_ = std::exchange(statement.value, nullptr);
  }
  if (duck.bind_varchar_length(serializer_, 1, sql.data(), sql.size()) != DuckDBSuccess)
    throw Error(ErrorKind::kQuery, "the query is not UTF-8 text");
  Owned result(duck.destroy_result);
  if (duck.execute_prepared(serializer_, &result.value) != DuckDBSuccess)
    throw ConvertError(duck.result_error(&result.value));
  return ReadRows(result.value).at(0).at(0);
}

}  // namespace lakana::engine
