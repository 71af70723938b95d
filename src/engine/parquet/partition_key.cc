#include "engine/parquet/partition_key.h"

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <unordered_set>

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "engine/parquet/scan.h"
#include "engine/scalar_function.h"
#include "engine/sql/quote.h"
#include "engine/types/values.h"
#include "iceberg/partitioning.h"

namespace lakana::engine {
namespace {

using iceberg::Int128;
using enum iceberg::TypeId;

// A key has, for each field, `n` for NULL or `v` and its value in hexadecimal; then `_`.
constexpr const char* kKeyFunction = "__lakana_partition_key";
constexpr const char* kFolderFunction = "__lakana_partition_folder";
constexpr size_t kLongestFolder = 160;

// Unlike ToHex, whose time mustn't depend on the bytes, this is fast enough for every row.
void AppendHex(std::string& text, std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const char byte : bytes) {
    text += kDigits[static_cast<uint8_t>(byte) >> 4];
    text += kDigits[byte & 0xF];
  }
}

// Reads a chunk's column, and returns its values in the form that a Partition holds.
class ColumnReader {
 public:
  ColumnReader(duckdb_data_chunk chunk, idx_t index) {
    const DuckDbLibrary& duck = Duck();
    duckdb_vector vector = duck.data_chunk_get_vector(chunk, index);
    data_ = duck.vector_get_data(vector);
    validity_ = duck.vector_get_validity(vector);
    duckdb_logical_type type = duck.vector_get_column_type(vector);
    stored_ = duck.get_type_id(type);
    const auto* known = std::ranges::find(kTypes, stored_, [](auto& row) { return row.first; });
    if (stored_ == DUCKDB_TYPE_DECIMAL) {
      type_ = {kDecimal, duck.decimal_width(type), duck.decimal_scale(type)};
      stored_ = duck.decimal_internal_type(type);
    } else {
      type_ = {known != kTypes.end() ? known->second : kStruct};
    }
    duck.destroy_logical_type(&type);
  }

  const iceberg::Type& type() const { return type_; }
  bool IsNull(idx_t row) const {
    return validity_ != nullptr && ((validity_[row / 64] >> (row % 64)) & 1) == 0;
  }

  std::string Value(idx_t row) const {
    switch (type_.id) {
      case kBoolean:
        return {static_cast<char>(At<bool>(row))};
      case kFloat:
      case kDouble:
        return iceberg::EncodeDouble(type_.id == kFloat ? At<float>(row) : At<double>(row));
      case kString:
      case kBinary: {
        auto* text = static_cast<duckdb_string_t*>(data_) + row;
        return {Duck().string_t_data(text), Duck().string_t_length(*text)};
      }
      case kUuid:
        return UuidBytes(Number(row));
      case kDecimal:
        return iceberg::EncodeDecimal(Number(row));
      default:
        return iceberg::EncodeLong(static_cast<int64_t>(Number(row)));
    }
  }

 private:
  static constexpr auto kTypes = std::to_array<std::pair<duckdb_type, iceberg::TypeId>>({
      {DUCKDB_TYPE_BOOLEAN, kBoolean},
      {DUCKDB_TYPE_INTEGER, kInt},
      {DUCKDB_TYPE_BIGINT, kLong},
      {DUCKDB_TYPE_FLOAT, kFloat},
      {DUCKDB_TYPE_DOUBLE, kDouble},
      {DUCKDB_TYPE_DATE, kDate},
      {DUCKDB_TYPE_TIME, kTime},
      {DUCKDB_TYPE_TIMESTAMP, kTimestamp},
      {DUCKDB_TYPE_TIMESTAMP_TZ, kTimestampTz},
      {DUCKDB_TYPE_VARCHAR, kString},
      {DUCKDB_TYPE_UUID, kUuid},
      {DUCKDB_TYPE_BLOB, kBinary},
  });

  template <typename T>
  T At(idx_t row) const {
    return static_cast<const T*>(data_)[row];
  }

  Int128 Number(idx_t row) const {
    if (stored_ == DUCKDB_TYPE_SMALLINT) return At<int16_t>(row);
    if (stored_ == DUCKDB_TYPE_INTEGER || stored_ == DUCKDB_TYPE_DATE) return At<int32_t>(row);
    if (stored_ != DUCKDB_TYPE_HUGEINT && stored_ != DUCKDB_TYPE_UUID) return At<int64_t>(row);
    const auto huge = At<duckdb_hugeint>(row);
    return (Int128{huge.upper} << 64) | huge.lower;
  }

  void* data_;
  const uint64_t* validity_;
  duckdb_type stored_;
  iceberg::Type type_;
};

// Fills `output` from the function of a row that `prepare` returns. No exception may pass through
// DuckDB's C API.
template <typename Prepare>
void Compute(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output,
             const Prepare& prepare) {
  const DuckDbLibrary& duck = Duck();
  try {
    std::vector<ColumnReader> columns;
    for (idx_t i = 0; i < duck.data_chunk_get_column_count(input); ++i)
      columns.emplace_back(input, i);
    const idx_t rows = duck.data_chunk_get_size(input);
    if (rows == 0) return;
    if (columns.empty() || columns[0].type().id != kString || columns[0].IsNull(0))
      throw Error(ErrorKind::kQuery, "this function is not for queries");
    auto text = prepare(columns);
    for (idx_t row = 0; row < rows; ++row) {
      const std::string value = text(row);
      duck.vector_assign_string_element_len(output, row, value.data(), value.size());
    }
  } catch (...) {
    const Error error = CurrentError();
    const std::string hint = error.hint.empty() ? "" : "\nhint: " + error.hint;
    duck.scalar_function_set_error(info, (error.message + hint).c_str());
  }
}

// Its arguments are the transforms, joined by commas, and then their sources.
void MakeKeys(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  Compute(info, input, output, [](const std::vector<ColumnReader>& columns) {
    std::vector<iceberg::Transform> transforms;
    for (const std::string& text : Split(columns[0].Value(0), ',')) {
      const iceberg::Type& type = columns.at(transforms.size() + 1).type();
      transforms.push_back(iceberg::TransformOf({.transform = text}, type));
    }
    return [&columns, transforms](idx_t row) {
      std::string key;
      for (size_t i = 0; i < transforms.size(); ++i) {
        const ColumnReader& column = columns[i + 1];
        const auto value = column.IsNull(row)
                               ? std::nullopt
                               : transforms[i].Apply(column.type(), column.Value(row));
        key += value ? 'v' : 'n';
        if (value) AppendHex(key, *value);
        key += '_';
      }
      return key;
    };
  });
}

// The folders of one statement.
struct Folders {
  std::mutex mutex;
  std::unordered_set<size_t> hashes;
};
using SharedFolders = std::shared_ptr<Folders>;

void BindFolders(duckdb_bind_info info) {
  Duck().scalar_function_set_bind_data(
      info, new SharedFolders(std::make_shared<Folders>()),
      [](void* data) { delete static_cast<SharedFolders*>(data); });
  Duck().scalar_function_set_bind_data_copy(info, [](void* data) -> void* {
    return new SharedFolders(*static_cast<SharedFolders*>(data));
  });
}

void NameFolders(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  Folders& folders = **static_cast<SharedFolders*>(Duck().scalar_function_get_bind_data(info));
  std::vector<size_t> hashes;
  Compute(info, input, output, [&](const std::vector<ColumnReader>& columns) {
    return [&](idx_t row) {
      const std::string key = columns[0].IsNull(row) ? "" : columns[0].Value(row);
      hashes.push_back(std::hash<std::string>()(key));
      return key.size() > kLongestFolder ? "h" + Sha256(key) : key;
    };
  });
  const std::scoped_lock lock(folders.mutex);
  folders.hashes.insert(hashes.begin(), hashes.end());
  if (folders.hashes.size() <= kMaxPartitionsPerWrite) return;
  const std::string message = fmt::format(
      "the rows fall into over {} partitions, each of which would be a file\nhint: make "
      "`partition_by` coarser, as with month(c) or bucket(16, c), or write fewer at a time",
      WithThousands(kMaxPartitionsPerWrite));
  Duck().scalar_function_set_error(info, message.c_str());
}

}  // namespace

std::string PartitionKeySql(const iceberg::PartitionSpec& spec,
                            const std::vector<iceberg::Field>& fields) {
  std::vector<std::string> transforms;
  std::vector<std::string> sources;
  for (const iceberg::PartitionField& field : spec.fields) {
    if (field.transform == "void") {
      transforms.push_back(field.transform);
      sources.emplace_back("0");
      continue;
    }
    const auto path = iceberg::PathTo(fields, field.source_id);
    if (path.empty()) throw Error(ErrorKind::kInternal, "a write lacks a partition's column");
    transforms.push_back(iceberg::TransformOf(field, path.back()->type).ToString());
    sources.push_back(FieldSql(QuoteName(path.front()->name), path));
  }
  return fmt::format("{}({}, {})", kKeyFunction, QuoteText(Join(transforms, ",")),
                     Join(sources, ", "));
}

std::string PartitionFolderSql(std::string_view key_sql) {
  return fmt::format("{}({})", kFolderFunction, key_sql);
}

std::optional<iceberg::Partition> ParsePartitionKey(const iceberg::PartitionSpec& spec,
                                                    std::string_view key) {
  if (key.starts_with('h')) return std::nullopt;
  const std::vector<std::string> parts = Split(key, '_');
  iceberg::Partition partition;
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    std::optional<std::string>& value = partition[spec.fields[i].id];
    if (parts.at(i) != "n") value = FromHex(parts[i].substr(1)).value();
  }
  return partition;
}

void RegisterPartitionFunctions(void* connection) {
  auto* handle = static_cast<duckdb_connection>(connection);
  RegisterScalarFunction(handle, kKeyFunction, DUCKDB_TYPE_VARCHAR, MakeKeys);
  RegisterScalarFunction(handle, kFolderFunction, DUCKDB_TYPE_VARCHAR, NameFolders, BindFolders);
}

}  // namespace lakana::engine
