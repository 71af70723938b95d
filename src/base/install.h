// This program: its version, and where its own files are.
#pragma once

#include <filesystem>
#include <string_view>

namespace lakana {

std::string_view Version();

// The running program, with links resolved.
const std::filesystem::path& ProgramPath();

// `lib/lakana/` beside the program's `bin/`: libduckdb.so, `sdk/` and `sample/`.
std::filesystem::path OwnFiles();

}  // namespace lakana
