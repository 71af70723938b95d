// Where an export goes. This is all that knows how such a place is replaced.
#pragma once

#include <filesystem>
#include <string>

#include "base/cancel.h"
#include "base/settings.h"

namespace lakana::storage {

// A file in each exported folder, which lists the others. What is on its way has a name that starts
// with this.
inline constexpr const char* kExportMarker = ".lakana-export";

// `duckdb`, `parquet` or `csv`, for an export to `target`, which is a path or `s3://BUCKET/KEY`.
// `format` may be empty. Throws kUsage if the two don't go together. Looks at no file.
std::string ExportFormatOf(const std::string& target, const std::string& format);

// Throws if an export, which is a folder or else a DuckDB file, can't take the place of `target`,
// or would destroy something there that no export made.
void CheckExportTarget(const std::string& target, bool is_folder, const Settings& settings,
                       const Cancellation& cancel);

// Checks again, and moves `result` there, durably. A reader finds all of the old or all of the new,
// except that a folder in S3 changes file by file.
void ReplaceExportTarget(const std::filesystem::path& result, const std::string& target,
                         const Settings& settings, const Cancellation& cancel);

}  // namespace lakana::storage
