// The table function that reads a RowPipe, in the engine's process.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <mutex>

#include "base/error.h"
#include "base/text.h"
#include "engine/duckdb_errors.h"
#include "engine/duckdb_library.h"
#include "engine/pipe/row_pipe.h"

namespace lakana::engine {
namespace {

// Each thread holds a row group in memory, and one source can't feed more than this.
constexpr idx_t kMostPipeThreads = 4;

struct PipeArguments {
  std::string path;
  std::vector<iceberg::Type> types;
};

struct OpenPipe {
  std::mutex mutex;  // Guards all below.
  Fd reader;
  bool has_ended = false;

  bool Read(char* bytes, size_t size) const {
    while (size > 0) {
      const ssize_t count = ::read(reader.get(), bytes, size);
      if (count == 0 || (count < 0 && errno != EINTR)) return false;
      if (count < 0) continue;
      bytes += count;
      size -= count;
    }
    return true;
  }
};

template <typename T>
void DeleteAs(void* object) {
  delete static_cast<T*>(object);
}

duckdb_logical_type LogicalTypeOf(const iceberg::Type& type) {
  // In the order of iceberg::TypeId.
  constexpr std::array kPlain = {
      DUCKDB_TYPE_BOOLEAN,      DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_BIGINT, DUCKDB_TYPE_FLOAT,
      DUCKDB_TYPE_DOUBLE,       DUCKDB_TYPE_DATE,    DUCKDB_TYPE_TIME,   DUCKDB_TYPE_TIMESTAMP,
      DUCKDB_TYPE_TIMESTAMP_TZ, DUCKDB_TYPE_VARCHAR, DUCKDB_TYPE_UUID,   DUCKDB_TYPE_BLOB};
  const DuckDbLibrary& duck = Duck();
  if (type.id == iceberg::TypeId::kDecimal)
    return duck.create_decimal_type(type.precision, type.scale);
  if (type.id != iceberg::TypeId::kList)
    return duck.create_logical_type(kPlain.at(static_cast<size_t>(type.id)));
  duckdb_logical_type element = LogicalTypeOf(type.fields[0].type);
  duckdb_logical_type list = duck.create_list_type(element);
  duck.destroy_logical_type(&element);
  return list;
}

void BindPipe(duckdb_bind_info info) {
  const DuckDbLibrary& duck = Duck();
  const auto argument = [&](idx_t index) {
    duckdb_value value = duck.bind_get_parameter(info, index);
    char* text = duck.get_varchar(value);
    std::string copy = text;
    duck.free(text);
    duck.destroy_value(&value);
    return copy;
  };
  auto* arguments = new PipeArguments{argument(0)};
  duck.bind_set_bind_data(info, arguments, DeleteAs<PipeArguments>);
  for (const std::string& name : Split(argument(1), ';')) {
    const bool is_list = name.starts_with('[');
    iceberg::Type type = iceberg::ParsePrimitive(name.substr(is_list ? 1 : 0)).value();
    if (is_list) type = {.id = iceberg::TypeId::kList, .fields = {{0, "element", type}}};
    duckdb_logical_type logical = LogicalTypeOf(type);
    duck.bind_add_result_column(info, ("c" + std::to_string(arguments->types.size())).c_str(),
                                logical);
    duck.destroy_logical_type(&logical);
    arguments->types.push_back(std::move(type));
  }
}

// The pipe loses its name, so that a query that is run again fails instead of missing rows.
void StartPipe(duckdb_init_info info) {
  const DuckDbLibrary& duck = Duck();
  const std::string& path = static_cast<PipeArguments*>(duck.init_get_bind_data(info))->path;
  auto* pipe = new OpenPipe;
  duck.init_set_init_data(info, pipe, DeleteAs<OpenPipe>);
  duck.init_set_max_threads(info, kMostPipeThreads);
  pipe->reader = Fd(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (::fstat(pipe->reader.get(), &status) != 0 || !S_ISFIFO(status.st_mode) ||
      ::unlink(path.c_str()) != 0 || ::fcntl(pipe->reader.get(), F_SETFL, 0) != 0)
    pipe->reader.Close();
}

template <typename T>
T TakeNumber(const char*& at) {
  T number;
  std::memcpy(&number, at, sizeof number);
  at += sizeof number;
  return number;
}

std::string_view TakePart(const char*& at) {
  const auto size = TakeNumber<uint64_t>(at);
  return {std::exchange(at, at + size), size};
}

void FillStrings(duckdb_vector vector, std::string_view lengths, const char* heap) {
  const DuckDbLibrary& duck = Duck();
  auto* cells = static_cast<duckdb_string_t*>(duck.vector_get_data(vector));
  idx_t row = 0;
  for (const char* at = lengths.data(); at != lengths.data() + lengths.size(); ++row) {
    const auto length = TakeNumber<uint32_t>(at);
    if (auto& cell = cells[row].value.inlined; length <= sizeof cell.inlined) {
      cell = {length, {}};
      std::memcpy(cell.inlined, heap, length);
    } else {
      duck.unsafe_vector_assign_string_element_len(vector, row, heap, length);
    }
    heap += length;
  }
}

// Reads what PipedColumn::MoveTo wrote.
void FillVector(duckdb_vector vector, const iceberg::Type& type, const char*& at) {
  using enum iceberg::TypeId;
  const DuckDbLibrary& duck = Duck();
  const std::string_view nulls = TakePart(at);
  const std::string_view values = TakePart(at);
  const std::string_view heap = TakePart(at);
  if (type.id == kString || type.id == kBinary) {
    FillStrings(vector, values, heap.data());
  } else if (type.id == kList) {
    auto* entry = static_cast<duckdb_list_entry*>(duck.vector_get_data(vector));
    idx_t total = 0;
    for (const char* length = values.data(); length != values.data() + values.size(); ++entry) {
      *entry = {total, TakeNumber<uint32_t>(length)};
      total += entry->length;
    }
    duck.list_vector_reserve(vector, total);
    duck.list_vector_set_size(vector, total);
    FillVector(duck.list_vector_get_child(vector), type.fields[0].type, at);
  } else if (!values.empty()) {
    std::memcpy(duck.vector_get_data(vector), values.data(), values.size());
  }
  if (nulls.empty()) return;
  duck.vector_ensure_validity_writable(vector);
  uint64_t* validity = duck.vector_get_validity(vector);
  for (const char* position = nulls.data(); position != nulls.data() + nulls.size();) {
    const auto row = TakeNumber<uint32_t>(position);
    validity[row / 64] &= ~(uint64_t{1} << (row % 64));
  }
}

void ScanPipe(duckdb_function_info info, duckdb_data_chunk chunk) {
  const DuckDbLibrary& duck = Duck();
  auto& pipe = *static_cast<OpenPipe*>(duck.function_get_init_data(info));
  std::array<uint64_t, 2> header{};  // The number of rows, and of bytes.
  std::unique_ptr<char[]> block;     // NOLINT(modernize-avoid-c-arrays): it needs no zeroing.
  if (const std::scoped_lock lock(pipe.mutex); !pipe.has_ended) {
    bool is_whole = pipe.Read(reinterpret_cast<char*>(header.data()), sizeof header);
    if (is_whole) {
      block.reset(new char[header[1]]);
      is_whole = pipe.Read(block.get(), header[1]);
    }
    if (!is_whole) return duck.function_set_error(info, kBrokenRowsMessage);
    pipe.has_ended = header[0] == 0;
  }
  const auto& types = static_cast<PipeArguments*>(duck.function_get_bind_data(info))->types;
  const char* at = block.get();
  for (size_t i = 0; header[0] > 0 && i < types.size(); ++i)
    FillVector(duck.data_chunk_get_vector(chunk, i), types[i], at);
  duck.data_chunk_set_size(chunk, header[0]);
}

}  // namespace

void RegisterPipeFunction(void* connection) {
  const DuckDbLibrary& duck = Duck();
  duckdb_table_function function = duck.create_table_function();
  duckdb_logical_type text = duck.create_logical_type(DUCKDB_TYPE_VARCHAR);
  duck.table_function_set_name(function, kPipeFunction);
  duck.table_function_add_parameter(function, text);
  duck.table_function_add_parameter(function, text);
  duck.table_function_set_bind(function, BindPipe);
  duck.table_function_set_init(function, StartPipe);
  duck.table_function_set_function(function, ScanPipe);
  const duckdb_state state =
      duck.register_table_function(static_cast<duckdb_connection>(connection), function);
  duck.destroy_logical_type(&text);
  duck.destroy_table_function(&function);
  if (state != DuckDBSuccess)
    throw Error(ErrorKind::kUnavailable, "DuckDB refuses the function that reads piped rows");
}

}  // namespace lakana::engine
