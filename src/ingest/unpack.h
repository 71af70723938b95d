// The first step of reading: a private copy of the file, which can be read twice and can't change.
#pragma once

#include <filesystem>
#include <string_view>

#include "ingest/reading.h"

namespace lakana::ingest {

bool IsGzipped(const std::filesystem::path& file);

// Copies the file, or drains the pipe, to `to`, and undoes gzip on the way. It refuses a second
// layer.
void Unpack(const Reading& reading, const std::filesystem::path& to);

// Refuses, by its kind, a file that begins like a workbook, an archive, a web page and so on.
void RefuseForeignFormat(const Reading& reading, std::string_view bytes);

}  // namespace lakana::ingest
