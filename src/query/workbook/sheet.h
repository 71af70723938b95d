// A query's result as one sheet of a workbook.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "engine/result_stream.h"

namespace lakana::query {

// Returns the start of a part of a workbook, up to the end of the opening tag of `root`.
std::string OpenSpreadsheetPart(std::string_view root);

// Writes a row of headings and then `rows` to `file`, in constant memory, and returns the number of
// rows. Throws kTooLarge for more rows, columns or text than Excel holds.
std::int64_t WriteSheet(engine::ResultStream& rows, const std::filesystem::path& file);

}  // namespace lakana::query
