// Undoes gzip and zstd, of which a file may hold several streams in a row.
#pragma once

#include <filesystem>
#include <string_view>

#include "ingest/mapped_file.h"
#include "ingest/reading.h"

namespace lakana::ingest {

// The first four bytes tell.
bool IsCompressed(std::string_view bytes);

// REQUIRES: the file IsCompressed.
void Decompress(const Reading& reading, MappedFile& file, const std::filesystem::path& to);

}  // namespace lakana::ingest
