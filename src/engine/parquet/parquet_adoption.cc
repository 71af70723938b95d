#include "engine/parquet/parquet_adoption.h"

#include <fcntl.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/parquet/footer_fields.h"
#include "engine/parquet/parquet_footer.h"
#include "engine/parquet/scan.h"
#include "engine/parquet/thrift.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "iceberg/manifests/bounds.h"

namespace lakana::engine {
namespace {

constexpr int64_t kParquetInt32 = 1;
constexpr int64_t kParquetZstd = 6;

constexpr int kMostInt64Digits = 18;
constexpr int kLongestExtreme = 256;  // In bytes. The engine has the same limit.
constexpr size_t kLongestFooter = 32 << 20;

bool IsBytes(const iceberg::Type& type) {
  return type.id == iceberg::TypeId::kString || type.id == iceberg::TypeId::kBinary;
}

// Whether the column, as the engine reads it, matches the field with no cast or check.
bool IsStoredAsItIs(const Column& column, const iceberg::Field& field) {
  using enum iceberg::TypeId;
  const iceberg::Type& type = field.type;
  if (FoldColumn(column.name) != FoldColumn(field.name)) return false;
  if (type.id == kDecimal) {
    return column.type.name == "DECIMAL" && column.type.precision == type.precision &&
           column.type.scale == type.scale && type.precision <= kMostInt64Digits;
  }
  return !type.IsNested() && type.id != kTime && type.id != kUuid && type.id != kFixed &&
         column.type.name == SqlTypeName(type);
}

// Whether the pages of one SchemaElement mean the same under the other.
bool HasSamePages(const ThriftStruct& theirs, const ThriftStruct& ours, const iceberg::Type& type) {
  const bool has_unit =
      type.id == iceberg::TypeId::kTimestamp || type.id == iceberg::TypeId::kTimestampTz;
  return theirs.Integer(InNode::kType) == ours.Integer(InNode::kType) &&
         theirs.Integer(InNode::kRepetition) == ours.Integer(InNode::kRepetition) &&
         (!has_unit || theirs.Struct(InNode::kLogicalType)
                           .Struct(InNode::kTimestamp)
                           .Struct(InNode::kUnit)
                           .Has(InNode::kMicros));
}

bool IsTimestamp(const iceberg::Type& type) {
  return type.id == iceberg::TypeId::kTimestamp || type.id == iceberg::TypeId::kTimestampTz;
}

// Returns SQL for a column's minimum or maximum, as the text that BoundsFromText expects.
std::string ExtremeAsText(const std::string& value, const iceberg::Type& type) {
  if (type.id == iceberg::TypeId::kBoolean) return value + "::INTEGER::VARCHAR";
  // DuckDB can't print the very lowest timestamps, such as NumPy's NaT.
  if (IsTimestamp(type))
    return fmt::format("CASE WHEN {0} > '200000-01-01 (BC)' THEN {0}::VARCHAR END", value);
  if (!IsBytes(type)) return value + "::VARCHAR";
  const bool is_text = type.id == iceberg::TypeId::kString;
  return fmt::format("CASE WHEN {1}({0}) <= {2} THEN {3}({0}) END", value,
                     is_text ? "strlen" : "octet_length", kLongestExtreme, is_text ? "" : "hex");
}

// What the engine found in a column, of a row group or of the file.
struct Measured {
  Measured(const Json& row, size_t column, const iceberg::Type& type)
      : nulls(row.at(0).get<int64_t>() - row.at((column * 4) + 1).get<int64_t>()),
        nans(row.at((column * 4) + 2)),
        min(row.at((column * 4) + 3)),
        max(row.at((column * 4) + 4)) {
    // Readers disagree on whether bounds include NaN.
    if (nans == 0 && min.is_string() && max.is_string())
      bounds = iceberg::BoundsFromText(type, min.get<std::string>(), max.get<std::string>());
  }

  int64_t nulls;
  int64_t nans;
  Json min;
  Json max;
  iceberg::Bounds bounds;
};

// Encodes a minimum or maximum for Parquet. That is Iceberg's encoding, except that it is never
// truncated, and a decimal is an integer.
std::string PlainExtreme(const std::string& bound, const std::string& text,
                         const iceberg::Type& type, const ThriftStruct& column) {
  if (type.id == iceberg::TypeId::kString) return text;
  if (type.id == iceberg::TypeId::kBinary) return FromHex(text).value();
  if (type.id != iceberg::TypeId::kDecimal) return bound;
  return iceberg::EncodeLong(static_cast<int64_t>(iceberg::DecodeNumber(type, bound).value()))
      .substr(0, column.Integer(InColumn::kType) == kParquetInt32 ? 4 : 8);
}

void SetStatistics(const Measured& found, const iceberg::Type& type, ThriftStruct& column) {
  ThriftStruct statistics;
  statistics.SetInt64(InStatistics::kNulls, found.nulls);
  if (const auto& [lower, upper] = found.bounds; lower && upper) {
    statistics.SetBinary(InStatistics::kMin, PlainExtreme(*lower, found.min, type, column));
    statistics.SetBinary(InStatistics::kMax, PlainExtreme(*upper, found.max, type, column));
    statistics.SetBool(InStatistics::kIsMinExact, true);
    statistics.SetBool(InStatistics::kIsMaxExact, true);
  }
  column.SetStruct(InColumn::kStatistics, statistics);
}

class Adoption {
 public:
  Adoption(const WriteRequest& request, Engine& engine, const Cancellation& cancel)
      : request_(request), engine_(engine), cancel_(cancel) {}

  // Reads only the pages' positions from the other writer's footer. Returns false, or throws
  // kCorrupt, if the pages can't be adopted.
  bool Plan() {
    const std::string bytes = ReadParquetFooter(request_.file);
    if (bytes.size() > kLongestFooter) return false;
    pages_end_ = EndOfPages(request_.file, bytes.size());
    const ThriftStruct theirs = ThriftStruct::Parse(bytes);
    const std::vector<ThriftStruct> groups = theirs.Structs(InFile::kGroups);
    if (groups.size() < 2) return false;  // Encoding so few rows costs no more than adopting them.

    const TempDir folder(request_.folder);
    footer_ = ThriftStruct::Parse(
        ReadParquetFooter(WriteEmptyFile(request_.fields, folder.path(), engine_, cancel_)));
    nodes_ = footer_.Structs(InFile::kSchema);
    const std::vector<ThriftStruct> their_nodes = theirs.Structs(InFile::kSchema);
    if (their_nodes.size() != nodes_.size()) return false;
    nodes_.erase(nodes_.begin());  // The root.
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (!HasSamePages(their_nodes[i + 1], nodes_[i], request_.fields[i].type)) return false;
    }
    return std::ranges::all_of(groups, [&](const ThriftStruct& group) { return AddGroup(group); });
  }

  // Copies the file, since another process may still have the original open.
  std::optional<iceberg::DataFile> Write() {
    CopyAll(OpenFile(request_.file, O_RDONLY).get(),
            OpenFile(path_, O_WRONLY | O_CREAT | O_EXCL).get(), path_.native());
    WriteFooter();
    const Json found = engine_.Execute(MeasuringSql(), cancel_);
    if (found.size() != groups_.size() + 1 || found.back().at(0) != rows_) return std::nullopt;

    iceberg::DataFile file{path_, rows_};
    for (size_t i = 0; i < request_.fields.size(); ++i) {
      const iceberg::Field& field = request_.fields[i];
      for (size_t number = 0; number < groups_.size(); ++number) {
        ThriftStruct& column = groups_[number].columns[i];
        SetStatistics(Measured(found[number], i, field.type), field.type, column);
        file.column_sizes[field.id] += column.Integer(InColumn::kCompressedBytes);
      }
      const Measured whole(found.back(), i, field.type);
      if (IsTimestamp(field.type) && whole.nulls < rows_ && whole.min.is_null())
        return std::nullopt;
      file.value_counts[field.id] = rows_;
      file.null_counts[field.id] = whole.nulls;
      if (field.type.IsFloating()) file.nan_counts[field.id] = whole.nans;
      if (whole.bounds.lower) file.lower_bounds[field.id] = *whole.bounds.lower;
      if (whole.bounds.upper) file.upper_bounds[field.id] = *whole.bounds.upper;
    }
    WriteFooter();
    file.size_bytes = static_cast<int64_t>(fs::file_size(path_));
    file.spec_id = request_.spec.id;
    return file;
  }

 private:
  struct Group {
    int64_t rows = 0;
    int64_t bytes = 0;
    std::vector<ThriftStruct> columns;  // Each a ColumnMetaData.
  };

  bool AddGroup(const ThriftStruct& theirs) {
    Group group{theirs.Integer(InGroup::kRows), theirs.Integer(InGroup::kBytes)};
    const std::vector<ThriftStruct> chunks = theirs.Structs(InGroup::kChunks);
    // Only the last group may differ in size, so that a row's number gives its group.
    if (chunks.size() != nodes_.size() || group.rows <= 0 || group.rows > INT32_MAX ||
        (!groups_.empty() && groups_.back().rows != groups_.front().rows))
      return false;
    for (size_t i = 0; i < chunks.size(); ++i) {
      ThriftStruct column =
          chunks[i]
              .Struct(InChunk::kColumn)
              .Only({InColumn::kType, InColumn::kEncodings, InColumn::kCodec, InColumn::kValues,
                     InColumn::kBytes, InColumn::kCompressedBytes, InColumn::kDataStart,
                     InColumn::kDictionaryStart});
      if (column.Integer(InColumn::kType) != nodes_[i].Integer(InNode::kType) ||
          column.Integer(InColumn::kCodec) != kParquetZstd ||
          column.Integer(InColumn::kValues) != group.rows || !LiesAmongPages(column))
        return false;
      column.SetListOfOne(InColumn::kPath, nodes_[i].Binary(InNode::kName));
      group.columns.push_back(std::move(column));
    }
    rows_ += group.rows;
    groups_.push_back(std::move(group));
    return true;
  }

  bool LiesAmongPages(const ThriftStruct& column) const {
    const int64_t data = column.Integer(InColumn::kDataStart);
    const int64_t start =
        column.Has(InColumn::kDictionaryStart) ? column.Integer(InColumn::kDictionaryStart) : data;
    const int64_t size = column.Integer(InColumn::kCompressedBytes);
    return start >= std::ssize(kParquetMagic) && start <= data && data < pages_end_ && size > 0 &&
           size <= pages_end_ - start;
  }

  void WriteFooter() {
    std::vector<ThriftStruct> groups;
    for (const Group& group : groups_) {
      std::vector<ThriftStruct> chunks(group.columns.size());
      for (size_t i = 0; i < chunks.size(); ++i) {
        chunks[i].SetInt64(InChunk::kOffset, 0);
        chunks[i].SetStruct(InChunk::kColumn, group.columns[i]);
      }
      ThriftStruct& written = groups.emplace_back();
      written.SetStructs(InGroup::kChunks, chunks);
      written.SetInt64(InGroup::kBytes, group.bytes);
      written.SetInt64(InGroup::kRows, group.rows);
    }
    footer_.SetInt64(InFile::kRows, rows_);
    footer_.SetStructs(InFile::kGroups, groups);
    footer_.SetBinary(InFile::kWriter, kAdoptedWriter);
    ReplaceFooter(path_, pages_end_, footer_);
  }

  // Returns SQL that gives a row for each group, then one for the file. Each has the row count and,
  // for each column, what Measured reads.
  std::string MeasuringSql() const {
    std::string of_rows;
    std::string of_groups;
    for (size_t i = 0; i < request_.fields.size(); ++i) {
      const iceberg::Field& field = request_.fields[i];
      const std::string value = QuoteName(field.name);
      of_rows += fmt::format(
          ", count({0}) AS n{1}, {2} AS nan{1}, min({0}) AS min{1}, max({0}) AS max{1}", value, i,
          field.type.IsFloating() ? fmt::format("count_if(isnan({}))", value) : "0");
      of_groups += fmt::format(", sum(n{0})::BIGINT, coalesce(sum(nan{0}), 0)::BIGINT, {1}, {2}", i,
                               ExtremeAsText(fmt::format("min(min{})", i), field.type),
                               ExtremeAsText(fmt::format("max(max{})", i), field.type));
    }
    return fmt::format(
        "SELECT sum(n)::BIGINT{} FROM (SELECT least(file_row_number // {}, {}) AS part, "
        "count(*) AS n{} FROM read_parquet({}, can_have_nan = true, hive_partitioning = false) "
        "GROUP BY 1) GROUP BY ROLLUP (part) ORDER BY part NULLS LAST",
        of_groups, groups_.front().rows, groups_.size() - 1, of_rows, QuoteFile(path_));
  }

  const WriteRequest& request_;
  Engine& engine_;
  const Cancellation& cancel_;
  const fs::path path_ = request_.folder / "adopted.parquet";
  int64_t pages_end_ = 0;
  ThriftStruct footer_;              // The footer that we write.
  std::vector<ThriftStruct> nodes_;  // The columns of `footer_`.
  std::vector<Group> groups_;
  int64_t rows_ = 0;
};

}  // namespace

std::optional<iceberg::DataFile> AdoptParquet(const WriteRequest& request, Engine& engine,
                                              const Cancellation& cancel) {
  if (request.file.empty() || request.rows.text() != ScanParquet(request.file) ||
      !request.spec.fields.empty() ||
      !std::ranges::equal(request.columns, request.fields, IsStoredAsItIs) ||
      iceberg::FindField(request.fields, "file_row_number") != nullptr)
    return std::nullopt;
  Adoption adoption(request, engine, cancel);
  try {
    if (!adoption.Plan()) return std::nullopt;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kCorrupt) throw;
    return std::nullopt;
  }
  return adoption.Write();
}

}  // namespace lakana::engine
