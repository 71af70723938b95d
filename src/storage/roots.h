// The folders and the prefixes in S3 that an operator's setting opens.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "storage/s3_client.h"

namespace lakana::storage {

// Whether no part is empty, `.` or `..`, which a server, a proxy or a file system may read as
// another key. The engine also splits at backslashes, and ends a path at a NUL.
bool IsPlainKey(std::string_view key);
// Nothing unless `url` starts with `s3://`. Else its key is plain or empty, with no `/` at its end,
// or this throws kInvalid.
std::optional<S3Path> ParseS3Place(std::string_view url);

struct Roots {
  // `text` has commas between its places. Throws kUsage, naming `setting`.
  static Roots Parse(std::string_view setting, std::string_view text);

  // `real` has no links.
  bool Hold(const std::filesystem::path& real) const;
  bool Hold(const S3Path& path) const;

  std::vector<std::filesystem::path> folders;  // Without links.
  std::vector<S3Path> prefixes;                // As ParseS3Place gives them.
};

}  // namespace lakana::storage
