// A reader per format. Each returns the SELECT that gives the file's rows.
#pragma once

#include <filesystem>
#include <string>

#include "engine/engine.h"
#include "ingest/encoding.h"
#include "ingest/reading.h"

namespace lakana::ingest {

// These read the text twice: to find the types, and then to write the values, in the one spelling
// that the engine can't misread, to a scratch file.
std::string PrepareCsv(Reading& reading, const Text& text, char usual_delimiter);
std::string PrepareJson(Reading& reading, const Text& text);

std::string PrepareParquet(Reading& reading, const std::filesystem::path& path,
                           engine::Engine& engine);

}  // namespace lakana::ingest
