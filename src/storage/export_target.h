// Where an export goes. This is all that knows how such a place is replaced.
#pragma once

#include <filesystem>
#include <string>

namespace lakana::storage {

// A file in each exported folder, which lists the others. What is on its way has a name that starts
// with this.
inline constexpr const char* kExportMarker = ".lakana-export";

// Throws if an export, which is a folder or else a DuckDB file, can't take the place of `target`,
// or would destroy something there that no export made.
void CheckExportTarget(const std::string& target, bool is_folder);

// Checks again, and moves `result` there, durably. A reader finds all of the old or all of the new.
void ReplaceExportTarget(const std::filesystem::path& result, const std::string& target);

}  // namespace lakana::storage
