// Checks and replaces the target of an export. No other code knows how to replace one.
#pragma once

#include <filesystem>
#include <string>

#include "base/cancel.h"
#include "base/settings.h"

namespace lakana::storage {

// The file in each exported folder that lists the other files. The temporary names of an export in
// progress also start with this.
inline constexpr const char* kExportMarker = ".lakana-export";

// Returns the format of an export to `target`, which is a path or `s3://BUCKET/KEY`: `duckdb` or
// `workbook` for one file, and otherwise that of a folder's files. `format` may be empty. Throws
// kUsage if the two conflict. Accesses no file.
std::string ExportFormatOf(const std::string& target, const std::string& format);

// Throws if an export can't replace `target`, or would destroy something there that no export made.
// `format` is what ExportFormatOf returned.
void CheckExportTarget(const std::string& target, const std::string& format,
                       const Settings& settings, const Cancellation& cancel);

// Checks `target` again, and durably moves `result` there. A reader sees either the whole old
// export or the whole new one, except that a folder in S3 changes file by file.
void ReplaceExportTarget(const std::filesystem::path& result, const std::string& target,
                         const std::string& format, const Settings& settings,
                         const Cancellation& cancel);

}  // namespace lakana::storage
