// Where a path really lies.
#pragma once

#include <filesystem>

namespace lakana {

// The path without links, as far as it exists and we may look, and with no `/` at its end.
std::filesystem::path ResolveLinks(const std::filesystem::path& path);

// Whether `path` is `folder` or lies below it, by their parts alone.
bool IsWithin(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace lakana
