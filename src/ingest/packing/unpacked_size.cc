#include "ingest/packing/unpacked_size.h"

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::ingest {

void CheckUnpackedSize(const Reading& reading, std::string_view what, std::uint64_t packed,
                       std::uint64_t unpacked) {
  constexpr std::uint64_t kAlwaysTaken = 256 << 20;
  constexpr std::uint64_t kMostGrowth = 200;
  if (unpacked > reading.file.max_unpacked_bytes) {
    reading.Fail(0,
                 "unpacked, the upload has more than " +
                     Count(static_cast<int64_t>(reading.file.max_unpacked_bytes), "byte"),
                 "send less at once, or raise LAKANA_SERVER__MAX_UPLOAD_BYTES");
  }
  if (unpacked <= kAlwaysTaken || unpacked / kMostGrowth <= packed) return;
  reading.Fail(
      0, fmt::format("{} unpacks to over {} times its size, and over 256 MiB", what, kMostGrowth),
      "if it really holds that much, load the data as a file that isn't compressed");
}

}  // namespace lakana::ingest
