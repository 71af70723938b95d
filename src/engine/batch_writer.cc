#include "engine/batch_writer.h"

#include <algorithm>
#include <vector>

#include "engine/batch.h"
#include "engine/duckdb_errors.h"

namespace lakana::engine {
namespace {

constexpr size_t kBatchBytes = 128 << 10;
constexpr size_t kUsualValueBytes = 16;

// One vector of a chunk, with all that DuckDB must be asked about it.
class VectorWriter {
 public:
  explicit VectorWriter(duckdb_vector vector)
      : data_(Duck().vector_get_data(vector)), validity_(Duck().vector_get_validity(vector)) {
    const DuckDbLibrary& duck = Duck();
    duckdb_logical_type type = duck.vector_get_column_type(vector);
    type_ = duck.get_type_id(type);
    if (type_ == DUCKDB_TYPE_DECIMAL) stored_as_ = duck.decimal_internal_type(type);
    duck.destroy_logical_type(&type);
    if (type_ == DUCKDB_TYPE_LIST) elements_.emplace_back(duck.list_vector_get_child(vector));
  }

  // It is flattened so that appending a few bytes is a store, and not a call of memcpy.
  [[gnu::flatten]] void Write(idx_t row, std::string& out) const {
    if (validity_ != nullptr && ((validity_[row / 64] >> (row % 64)) & 1U) == 0) {
      out += static_cast<char>(ValueTag::kNull);
      return;
    }
    switch (type_) {
      case DUCKDB_TYPE_BOOLEAN:
        return Put(At<bool>(row), out);
      case DUCKDB_TYPE_SMALLINT:
        return Put(At<int16_t>(row), out);
      case DUCKDB_TYPE_INTEGER:
      case DUCKDB_TYPE_FLOAT:
      case DUCKDB_TYPE_DATE:
        return Put(At<int32_t>(row), out);
      case DUCKDB_TYPE_BIGINT:
      case DUCKDB_TYPE_DOUBLE:
      case DUCKDB_TYPE_TIME:
      case DUCKDB_TYPE_TIMESTAMP:
      case DUCKDB_TYPE_TIMESTAMP_TZ:
        return Put(At<int64_t>(row), out);
      case DUCKDB_TYPE_HUGEINT:
      case DUCKDB_TYPE_UUID:
      case DUCKDB_TYPE_INTERVAL:
        return Put(At<__int128_t>(row), out);
      case DUCKDB_TYPE_DECIMAL:
        return Put(Unscaled(row), out);
      case DUCKDB_TYPE_VARCHAR:
      case DUCKDB_TYPE_BLOB:
        return WriteBytes(static_cast<const duckdb_string_t*>(data_)[row], out);
      case DUCKDB_TYPE_LIST:
        return WriteList(At<duckdb_list_entry>(row), out);
      default:
        throw Error(ErrorKind::kQuery, "a column's type can't be sent without a cast");
    }
  }

 private:
  template <typename T>
  T At(idx_t row) const {
    T value;
    std::memcpy(&value, static_cast<const char*>(data_) + (row * sizeof value), sizeof value);
    return value;
  }

  template <typename T>
  static void Put(T value, std::string& out, ValueTag tag = static_cast<ValueTag>(sizeof(T))) {
    out += static_cast<char>(tag);
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  __int128_t Unscaled(idx_t row) const {
    if (stored_as_ == DUCKDB_TYPE_SMALLINT) return At<int16_t>(row);
    if (stored_as_ == DUCKDB_TYPE_INTEGER) return At<int32_t>(row);
    return stored_as_ == DUCKDB_TYPE_BIGINT ? At<int64_t>(row) : At<__int128_t>(row);
  }

  static void WriteBytes(const duckdb_string_t& text, std::string& out) {
    const auto& [size, inlined] = text.value.inlined;
    Put(size, out, ValueTag::kBytes);
    out.append(size <= sizeof inlined ? inlined : text.value.pointer.ptr, size);
  }

  void WriteList(duckdb_list_entry list, std::string& out) const {
    Put(list.length, out, ValueTag::kList);
    for (idx_t i = 0; i < list.length; ++i) elements_.front().Write(list.offset + i, out);
  }

  const void* data_;
  const uint64_t* validity_;
  duckdb_type type_;
  duckdb_type stored_as_ = DUCKDB_TYPE_INVALID;
  std::vector<VectorWriter> elements_;  // A list has one.
};

}  // namespace

BatchWriter::~BatchWriter() {
  Duck().destroy_data_chunk(&chunk_);
  Duck().destroy_result(&result_);
}

std::string BatchWriter::Next() {
  const DuckDbLibrary& duck = Duck();
  std::string batch(1, '\0');
  while (batch.size() < kBatchBytes) {
    if (chunk_ == nullptr) chunk_ = duck.fetch_chunk(result_);
    if (chunk_ == nullptr) {
      if (const char* failure = duck.result_error(&result_)) throw ConvertError(failure);
      batch.front() = '\1';
      break;
    }
    std::vector<VectorWriter> columns;
    for (idx_t i = 0; i < duck.data_chunk_get_column_count(chunk_); ++i)
      columns.emplace_back(duck.data_chunk_get_vector(chunk_, i));
    const idx_t rows = duck.data_chunk_get_size(chunk_);
    batch.reserve(std::min<size_t>(rows * columns.size() * kUsualValueBytes, 2 * kBatchBytes));
    for (; row_ < rows && batch.size() < kBatchBytes; ++row_) {
      for (const VectorWriter& column : columns) column.Write(row_, batch);
    }
    if (row_ < rows) break;
    duck.destroy_data_chunk(&chunk_);
    row_ = 0;
  }
  return batch;
}

}  // namespace lakana::engine
