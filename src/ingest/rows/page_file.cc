#include "ingest/rows/page_file.h"

#include <fcntl.h>

#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "engine/parquet/thrift.h"

namespace lakana::ingest {
namespace {

using engine::ThriftStruct;

// The numbers below are the field ids and enumerators of parquet.thrift.
constexpr std::string_view kPageFileMagic = "PAR1";
constexpr int kPlainEncoding = 0;
constexpr int kRunEncoding = 3;
constexpr int kDictionaryEncoding = 8;
constexpr int kOptionalNode = 1;
constexpr int kRepeatedNode = 2;
enum class Physical : std::uint8_t {
  kBoolean,
  kInt32,
  kInt64,
  kFloat = 4,
  kDouble,
  kBytes,
  kFixed
};

ThriftStruct Int32s(std::initializer_list<std::pair<int, int64_t>> fields) {
  ThriftStruct result;
  for (const auto& [id, value] : fields) result.SetInt32(id, static_cast<int32_t>(value));
  return result;
}

ThriftStruct UnionOf(int id, const ThriftStruct& member = {}) {
  ThriftStruct result;
  result.SetStruct(id, member);
  return result;
}

void AppendSize(std::string& out, size_t size) {
  const auto narrow = static_cast<std::uint32_t>(size);
  out.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
}

void AppendRun(std::string& out, std::uint64_t count, std::uint8_t value) {
  for (count *= 2; count >= 0x80; count >>= 7) out += static_cast<char>(count | 0x80);
  out += static_cast<char>(count);
  out += static_cast<char>(value);
}

void AppendLevels(std::string& out, const PageBuffer& buffer, std::uint8_t Level::* kind) {
  std::string runs;
  for (const PageBuffer::Run& run : buffer.runs()) AppendRun(runs, run.count, run.level.*kind);
  AppendSize(out, runs.size());
  out += runs;
}

// Returns the number of values and NULLs.
int64_t AppendDataPage(std::string& out, const PageBuffer& buffer, bool is_in_list, int encoding,
                       std::string_view values) {
  int64_t count = 0;
  for (const PageBuffer::Run& run : buffer.runs()) count += run.count;
  std::string levels;
  if (is_in_list) AppendLevels(levels, buffer, &Level::repetition);
  AppendLevels(levels, buffer, &Level::definition);
  const int64_t size = std::ssize(levels) + std::ssize(values);
  if (size > INT32_MAX) throw Error(ErrorKind::kInvalid, "a row of the file holds over 2 GiB");
  ThriftStruct header = Int32s({{1, 0}, {2, size}, {3, size}});
  header.SetStruct(5, Int32s({{1, count}, {2, encoding}, {3, kRunEncoding}, {4, kRunEncoding}}));
  out.append(header.Serialize()).append(levels).append(values);
  return count;
}

std::string PackBits(std::string_view bytes) {
  std::string bits((bytes.size() + 7) / 8, '\0');
  for (size_t i = 0; i < bytes.size(); ++i)
    bits[i / 8] = static_cast<char>(bits[i / 8] | (bytes[i] << (i % 8)));
  return bits;
}

void EncodeColumn(const Column& column, bool is_in_list, RowGroup& group, std::string& pages) {
  for (const Column& child : column.children)
    EncodeColumn(child, is_in_list || column.type.id == iceberg::TypeId::kList, group, pages);
  if (!column.children.empty()) return;
  const int64_t offset = std::ssize(pages);
  const bool is_boolean = column.type.id == iceberg::TypeId::kBoolean;
  const std::string bits = is_boolean ? PackBits(column.page.values()) : "";
  const int64_t values = AppendDataPage(pages, column.page, is_in_list, kPlainEncoding,
                                        is_boolean ? bits : column.page.values());
  group.chunks.push_back({offset, std::ssize(pages) - offset, values});
}

// A map never has a value in a text file, so it is stored as a string that is always NULL.
Physical PhysicalType(const iceberg::Type& type) {
  using enum iceberg::TypeId;
  switch (type.id) {
    case kBoolean:
      return Physical::kBoolean;
    case kInt:
    case kDate:
      return Physical::kInt32;
    case kLong:
    case kTime:
    case kTimestamp:
    case kTimestampTz:
      return Physical::kInt64;
    case kFloat:
      return Physical::kFloat;
    case kDouble:
      return Physical::kDouble;
    case kDecimal:
      return type.precision <= kLongDecimalDigits ? Physical::kInt64 : Physical::kFixed;
    case kUuid:
      return Physical::kFixed;
    default:
      return Physical::kBytes;
  }
}

ThriftStruct LeafNode(const iceberg::Type& type) {
  using enum iceberg::TypeId;
  const Physical physical = PhysicalType(type);
  ThriftStruct node = Int32s({{1, static_cast<int>(physical)}, {3, kOptionalNode}});
  if (physical == Physical::kFixed) node.SetInt32(2, sizeof(__int128_t));
  if (type.id == kString || type.id == kMap) node.SetInt32(6, 0);
  if (type.id == kDate) node.SetInt32(6, 6);
  if (type.id == kUuid) node.SetStruct(10, UnionOf(14));
  if (type.id == kDecimal) {
    node.SetInt32(6, 5);
    node.SetInt32(7, type.scale);
    node.SetInt32(8, type.precision);
  }
  if (type.id == kTime || type.id == kTimestamp || type.id == kTimestampTz) {
    ThriftStruct micros = UnionOf(2, UnionOf(2));
    micros.SetBool(1, type.id == kTimestampTz);
    node.SetStruct(10, UnionOf(type.id == kTime ? 7 : 8, micros));
  }
  return node;
}

struct PageSchema {
  void Add(std::string_view name, const iceberg::Type& type) {
    const bool is_list = type.id == iceberg::TypeId::kList;
    const bool is_group = is_list || type.id == iceberg::TypeId::kStruct;
    nodes.push_back(is_group ? Int32s({{3, kOptionalNode}, {5, std::ssize(type.fields)}})
                             : LeafNode(type));
    nodes.back().SetBinary(4, name);
    if (!is_group) return leaves.push_back(PhysicalType(type));
    if (is_list) {
      nodes.back().SetInt32(6, 3);
      nodes.emplace_back(Int32s({{3, kRepeatedNode}, {5, 1}})).SetBinary(4, "list");
    }
    for (const iceberg::Field& field : type.fields)
      Add(is_list ? "element" : field.name, field.type);
  }

  std::vector<ThriftStruct> nodes;
  std::vector<Physical> leaves;
};

ThriftStruct DescribeGroup(const RowGroup& group, const std::vector<Physical>& leaves) {
  std::vector<ThriftStruct> chunks(leaves.size());
  int64_t bytes = 0;
  for (size_t i = 0; i < leaves.size(); ++i) {
    const RowGroup::Chunk& chunk = group.chunks.at(i);
    const int64_t offset = group.offset + chunk.offset;
    ThriftStruct column = Int32s({{1, static_cast<int>(leaves[i])}, {4, 0}});
    column.SetListOfOne(2, chunk.dictionary_size > 0 ? kDictionaryEncoding : kPlainEncoding);
    column.SetListOfOne(3, "");  // The engine finds a chunk by its position, and not by this path.
    column.SetInt64(5, chunk.values);
    column.SetInt64(6, chunk.size);
    column.SetInt64(7, chunk.size);
    column.SetInt64(9, offset + chunk.dictionary_size);
    if (chunk.dictionary_size > 0) column.SetInt64(11, offset);
    chunks[i].SetInt64(2, 0);
    chunks[i].SetStruct(3, column);
    bytes += chunk.size;
  }
  ThriftStruct described;
  described.SetStructs(1, chunks);
  described.SetInt64(2, bytes);
  described.SetInt64(3, group.rows);
  return described;
}

}  // namespace

RowGroup EncodeRowGroup(const Column& row, int64_t rows, std::string& pages) {
  RowGroup group{.rows = rows};
  for (const Column& column : row.children) EncodeColumn(column, false, group, pages);
  return group;
}

PageFile::PageFile(fs::path path) : path_(std::move(path)), size_(kPageFileMagic.size()) {
  WriteFile(path_, kPageFileMagic);
}

int64_t PageFile::Append(std::string_view pages) {
  WriteAll(OpenFile(path_, O_WRONLY | O_APPEND).get(), pages, path_.native());
  return std::exchange(size_, size_ + std::ssize(pages));
}

void PageFile::AddConstant(const std::optional<std::string>& value) {
  PageBuffer text;
  text.AddText(value.value_or(""));
  const int64_t size = std::ssize(text.values());
  ThriftStruct header = Int32s({{1, 2}, {2, size}, {3, size}});
  header.SetStruct(7, Int32s({{1, 1}, {2, kPlainEncoding}}));
  const std::string dictionary = header.Serialize().append(text.values());
  std::string pages;
  for (RowGroup& group : groups) {
    PageBuffer levels;
    levels.AddLevel(Level().Deeper(value ? 1 : 0), group.rows);
    std::string indexes = "\x01";  // Their width in bits.
    AppendRun(indexes, group.rows, 0);
    const int64_t start = std::ssize(pages);
    AppendDataPage(pages.append(dictionary), levels, false, kDictionaryEncoding, indexes);
    group.chunks.push_back({size_ + start - group.offset, std::ssize(pages) - start, group.rows,
                            std::ssize(dictionary)});
  }
  Append(pages);
}

void PageFile::Absorb(const PageFile& other) {
  const int64_t shift = Append(ReadFile(other.path_));
  fs::remove(other.path_);
  for (const RowGroup& group : other.groups) groups.emplace_back(group).offset += shift;
}

void PageFile::WriteFooter(const std::vector<iceberg::Type>& columns) const {
  PageSchema schema;
  schema.nodes.emplace_back(Int32s({{5, std::ssize(columns)}})).SetBinary(4, "rows");
  for (size_t i = 0; i < columns.size(); ++i) schema.Add(fmt::format("c{}", i), columns[i]);
  std::vector<ThriftStruct> described;
  int64_t rows = 0;
  for (const RowGroup& group : groups) {
    described.push_back(DescribeGroup(group, schema.leaves));
    rows += group.rows;
  }
  ThriftStruct footer = Int32s({{1, 1}});
  footer.SetStructs(2, schema.nodes);
  footer.SetInt64(3, rows);
  footer.SetStructs(4, described);
  std::string bytes = footer.Serialize();
  AppendSize(bytes, bytes.size());
  WriteAll(OpenFile(path_, O_WRONLY | O_APPEND).get(), bytes.append(kPageFileMagic),
           path_.native());
}

}  // namespace lakana::ingest
