#include "sources/pattern.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <span>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "storage/roots.h"

namespace lakana::sources {
namespace {

constexpr std::string_view kAnyFolders = "**";
constexpr int kMostAnyFolders = 3;
// The suffixes of files that browsers, transfer tools and Spark are still writing, and the marker
// files that are left beside data.
constexpr auto kUnfinished = std::to_array<std::string_view>(
    {".tmp", ".part", ".partial", ".filepart", ".crdownload", "._COPYING_", "~"});
constexpr auto kMarkers =
    std::to_array<std::string_view>({"_SUCCESS", "_temporary", "Thumbs.db", "desktop.ini"});

bool HasWildcard(std::string_view part) { return part.find_first_of("*?[") != std::string::npos; }

[[noreturn]] void Refuse(std::string_view why, std::string hint) {
  throw Error(ErrorKind::kInvalid, fmt::format("the path {}", why), std::move(hint));
}

void CheckSpelling(std::string_view text) {
  const std::string example = "as in `drops/orders/*.csv`";
  if (text.empty()) Refuse("is empty", "name the files, " + example);
  if (const auto place = storage::ParseS3Place(text)) {
    if (place->key.empty()) Refuse("is a bucket", "name the files in it, as in `s3://drops/*.csv`");
  } else if (text.find("://") != std::string::npos) {
    Refuse("is a URL", "name local files, or s3://BUCKET/PATH");
  }
  if (text.find('\\') != std::string::npos) Refuse("has a backslash", "write `/`, " + example);
  if (EscapeControls(text) != text) Refuse("has a control character", "write it on one line");
  if (text.starts_with("~/"))
    Refuse("starts with `~`, which isn't expanded", "write the absolute path");
  if (::fnmatch("*{*,*}*", std::string(text).c_str(), 0) == 0) {
    Refuse("has `{a,b}`, which isn't expanded",
           "use `*`, or a separate source for each alternative");
  }
  const std::string_view last = text.substr(text.rfind('/') + 1);
  if (last.empty() || last == "." || last == "..") {
    Refuse("is a folder", "name the files in it, " + example);
  }
}

// The name that an unfinished file will have: `.a.csv.Xy12Zq` and `a.csv.part` are `a.csv`.
std::string FinishedName(const std::string& name) {
  if (name.starts_with('.')) return name.substr(1, name.rfind('.') - 1);
  for (const std::string_view ending : kUnfinished) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}

bool Covers(std::span<const std::string> parts, std::span<const std::string> names) {
  if (parts.empty() || names.empty()) return parts.empty() && names.empty();
  if (parts[0] == kAnyFolders) {
    return Covers(parts.subspan(1), names) || Covers(parts, names.subspan(1));
  }
  const auto matches = [&](const std::string& name) {
    return parts[0] == name || ::fnmatch(parts[0].c_str(), name.c_str(), 0) == 0;
  };
  return (matches(names[0]) || (names.size() == 1 && matches(FinishedName(names[0])))) &&
         Covers(parts.subspan(1), names.subspan(1));
}

}  // namespace

Pattern::Pattern(std::string_view text) : folder_(text.starts_with('/') ? "/" : "") {
  CheckSpelling(text);
  if (text.starts_with("s3://")) folder_ = "s3://";
  const std::vector<std::string> all = Split(text.substr(folder_.size()), '/');
  for (const std::string& part : all) {
    if (part.empty() || part == ".") continue;
    if (parts_.empty() && !HasWildcard(part) && &part != &all.back()) {
      folder_ += part + "/";
    } else if (part == "..") {
      Refuse("has `..` after a wildcard", "name the folder directly");
    } else if (part != kAnyFolders && part.find(kAnyFolders) != std::string::npos) {
      Refuse("has `**` inside a name", "put it alone between slashes, as in `drops/**/*.csv`");
    } else if (part != kAnyFolders || parts_.empty() || parts_.back() != kAnyFolders) {
      parts_.push_back(part);
    }
  }
  // Each `**` multiplies the ways in which a path is tried.
  if (std::ranges::count(parts_, kAnyFolders) > kMostAnyFolders)
    Refuse(fmt::format("has `**` more than {} times", kMostAnyFolders),
           "a single `**` matches any depth");
  if (parts_.back() == kAnyFolders) parts_.emplace_back("*");
}

bool Pattern::PartMatches(size_t index, const char* name) const {
  const std::string& part = parts_[index];
  const std::string_view text = name;
  if (part == text) return true;
  if (::fnmatch(part.c_str(), name, FNM_PERIOD) != 0) return false;
  return !text.starts_with("~$") && std::ranges::count(kMarkers, text) == 0 &&
         std::ranges::none_of(kUnfinished, [&](std::string_view ending) {
           return text.ends_with(ending) && !part.ends_with(ending);
         });
}

bool Pattern::Matches(std::string_view path) const { return MatchesFrom(0, Split(path, '/')); }

bool Pattern::MatchesFrom(size_t index, std::span<const std::string> names) const {
  if (index == parts_.size() || names.empty()) return index == parts_.size() && names.empty();
  const bool any_depth = parts_[index] == kAnyFolders;
  if (any_depth && MatchesFrom(index + 1, names)) return true;
  return PartMatches(index, names[0].c_str()) &&
         MatchesFrom(any_depth ? index : index + 1, names.subspan(1));
}

bool Pattern::Covers(std::string_view path) const {
  return sources::Covers(parts_, Split(path, '/'));
}

}  // namespace lakana::sources
