#include "storage/roots.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"

namespace lakana::storage {

bool IsPlainKey(std::string_view key) {
  const std::string path = "/" + ReplaceAll(key, "\\", "/") + "/";
  return path.find("//") == kNoPosition && path.find("/./") == kNoPosition &&
         path.find("/../") == kNoPosition && path.find('\0') == kNoPosition;
}

std::optional<S3Path> ParseS3Place(std::string_view url) {
  std::optional<S3Path> path = S3Path::Parse(url);
  if (!path) return path;
  if (path->key.ends_with('/')) path->key.pop_back();
  if (!path->bucket.starts_with('.') && (path->key.empty() || IsPlainKey(path->key))) return path;
  throw Error(ErrorKind::kInvalid, fmt::format("`{}` has `//`, `.` or `..` in it", url),
              "name the place directly, as s3://BUCKET/PATH");
}

Roots Roots::Parse(std::string_view setting, std::string_view text) {
  Roots roots;
  for (const std::string& entry : Split(text, ',')) {
    const std::string_view root = Trim(entry);
    const auto refusal = [&] {
      return Error(ErrorKind::kUsage, fmt::format("{} can't hold `{}`", setting, root),
                   "give a comma-separated list of absolute paths");
    };
    if (root.starts_with('/')) {
      roots.folders.push_back(ResolveLinks(root));
    } else if (root.starts_with("s3://")) {
      try {
        roots.prefixes.push_back(ParseS3Place(root).value());
      } catch (const Error& error) {
        throw Error(ErrorKind::kUsage, refusal().message, error.hint);
      }
    } else if (!root.empty()) {
      throw refusal();
    }
  }
  return roots;
}

bool Roots::Contains(const fs::path& real) const {
  return std::ranges::any_of(folders,
                             [&](const fs::path& folder) { return IsWithin(real, folder); });
}

bool Roots::Contains(const S3Path& path) const {
  // A bucket's name may become part of a host name, where case is ignored.
  return std::ranges::any_of(prefixes, [&](const S3Path& prefix) {
    return AsciiLower(prefix.bucket) == AsciiLower(path.bucket) &&
           (prefix.key.empty() || (path.key + "/").starts_with(prefix.key + "/"));
  });
}

}  // namespace lakana::storage
