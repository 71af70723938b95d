// The field ids of parquet.thrift, by struct, and the end of a Parquet file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "engine/parquet/thrift.h"

namespace lakana::engine {

struct InFile {
  static constexpr int kSchema = 2, kRows = 3, kGroups = 4, kWriter = 6;
};
struct InNode {
  static constexpr int kType = 1, kRepetition = 3, kName = 4, kLogicalType = 10;
  // The path from kLogicalType down to a timestamp's unit.
  static constexpr int kTimestamp = 8, kUnit = 2, kMicros = 2;
};
struct InGroup {
  static constexpr int kChunks = 1, kBytes = 2, kRows = 3;
};
struct InChunk {
  static constexpr int kOffset = 2, kColumn = 3;
};
struct InColumn {
  static constexpr int kType = 1, kEncodings = 2, kPath = 3, kCodec = 4, kValues = 5, kBytes = 6,
                       kCompressedBytes = 7, kDataStart = 9, kDictionaryStart = 11,
                       kStatistics = 12, kEncodingCounts = 13;
};
struct InStatistics {
  static constexpr int kOldMax = 1, kOldMin = 2, kNulls = 3, kMax = 5, kMin = 6, kIsMaxExact = 7,
                       kIsMinExact = 8;
};

inline constexpr std::string_view kParquetMagic = "PAR1";

// Returns where the pages of `file` end, given the size of its footer.
std::int64_t EndOfPages(const std::filesystem::path& file, std::size_t footer_size);

// Replaces everything after the file's pages.
void ReplaceFooter(const std::filesystem::path& file, std::int64_t pages_end,
                   const ThriftStruct& footer);

}  // namespace lakana::engine
