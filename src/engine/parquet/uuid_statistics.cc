#include "engine/parquet/uuid_statistics.h"

#include <filesystem>

#include "engine/parquet/footer_fields.h"
#include "engine/parquet/parquet_footer.h"

namespace lakana::engine {
namespace {

// A row group has one chunk for each leaf of the schema, in order. `next` counts the leaves.
void FindUuidChunks(const std::vector<iceberg::Field>& fields, size_t& next,
                    std::vector<size_t>& found) {
  for (const iceberg::Field& field : fields) {
    if (field.type.id == iceberg::TypeId::kUuid) found.push_back(next);
    if (!field.type.IsNested()) ++next;
    FindUuidChunks(field.type.fields, next, found);
  }
}

void HideFromJava(ThriftStruct& column) {
  // Java also skips a row group by its dictionary, unless some page might not use the dictionary.
  constexpr int32_t kPlainEncoding = 0;
  column.AddToList(InColumn::kEncodings, kPlainEncoding);
  column.Erase(InColumn::kEncodingCounts);
  if (!column.Has(InColumn::kStatistics)) return;
  // DuckDB writes the bounds in Parquet's older fields too, and goes on skipping by those. Java
  // ignores them for an unsigned type, unless they are equal.
  const ThriftStruct all = column.Struct(InColumn::kStatistics);
  const bool differ = all.Has(InStatistics::kOldMin) && all.Has(InStatistics::kOldMax) &&
                      all.Binary(InStatistics::kOldMin) != all.Binary(InStatistics::kOldMax);
  column.SetStruct(
      InColumn::kStatistics,
      differ ? all.Only({InStatistics::kOldMax, InStatistics::kOldMin, InStatistics::kNulls})
             : all.Only({InStatistics::kNulls}));
}

}  // namespace

void HideUuidStatistics(const std::vector<iceberg::Field>& fields,
                        std::vector<iceberg::DataFile>& files) {
  size_t leaves = 0;
  std::vector<size_t> uuids;
  FindUuidChunks(fields, leaves, uuids);
  if (uuids.empty()) return;
  for (iceberg::DataFile& file : files) {
    const std::string bytes = ReadParquetFooter(file.path);
    ThriftStruct footer = ThriftStruct::Parse(bytes);
    std::vector<ThriftStruct> groups = footer.Structs(InFile::kGroups);
    for (ThriftStruct& group : groups) {
      std::vector<ThriftStruct> chunks = group.Structs(InGroup::kChunks);
      for (const size_t index : uuids) {
        ThriftStruct column = chunks.at(index).Struct(InChunk::kColumn);
        HideFromJava(column);
        chunks[index].SetStruct(InChunk::kColumn, column);
      }
      group.SetStructs(InGroup::kChunks, chunks);
    }
    footer.SetStructs(InFile::kGroups, groups);
    ReplaceFooter(file.path, EndOfPages(file.path, bytes.size()), footer);
    file.size_bytes = static_cast<int64_t>(std::filesystem::file_size(file.path));
  }
}

}  // namespace lakana::engine
