#pragma once

#include <filesystem>

namespace lakana::storage {

// Makes a folder's entries durable, and its own name in each folder above it, since those may be
// new too. `folder` is absolute.
void SyncPathTo(const std::filesystem::path& folder);

}  // namespace lakana::storage
