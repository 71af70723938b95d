// Limits what a file unpacks to, since a small one could otherwise fill the disk or the memory.
#pragma once

#include <cstdint>
#include <string_view>

#include "ingest/reading.h"

namespace lakana::ingest {

// Throws if `packed` bytes shouldn't give `unpacked` ones. `what` is such as "the gzip data".
void CheckUnpackedSize(const Reading& reading, std::string_view what, std::uint64_t packed,
                       std::uint64_t unpacked);

}  // namespace lakana::ingest
