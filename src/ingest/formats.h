// The readers of CSV, JSON, Parquet and workbooks.
#pragma once

#include <filesystem>
#include <string>
#include <variant>

#include "engine/engine.h"
#include "ingest/encoding.h"
#include "ingest/reading.h"
#include "ingest/rows/clean_rows.h"

namespace lakana::ingest {

CleanRows PrepareCsv(Reading& reading, const Text& text, char usual_delimiter);
CleanRows PrepareJson(Reading& reading, const Text& text);
CleanRows PrepareWorkbook(Reading& reading, const MappedFile& file);

// Returns the SELECT that gives the file's rows.
std::string PrepareParquet(Reading& reading, const std::filesystem::path& path,
                           engine::Engine& engine);

[[noreturn]] void RefuseEncryptedParquet(const Reading& reading);

// Calls the reader above that suits the file's format.
std::variant<CleanRows, std::string> PrepareAnyFormat(Reading& reading, engine::Engine& engine);

}  // namespace lakana::ingest
