#include "storage/export_target.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <set>

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"

namespace lakana::storage {
namespace {

// Through links, so that one to the export stays a link.
fs::path Resolve(const std::string& target) {
  if (target.empty() || target.find("://") != std::string::npos) {
    throw Error(ErrorKind::kUsage, fmt::format("can't export to `{}`", target),
                "give a local path");
  }
  const fs::path path = fs::weakly_canonical(fs::absolute(target));
  return path.has_filename() ? path : path.parent_path();
}

// All but the folders, relative to `folder`.
std::set<std::string> FilesBelow(const fs::path& folder) {
  std::set<std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_symlink() || !entry.is_directory())
      files.insert(entry.path().lexically_relative(folder));
  }
  return files;
}

void CheckFolder(const fs::path& path, const std::string& target) {
  const std::string hint = "an export replaces its whole folder, so give it one of its own";
  if (!fs::is_directory(path)) throw Error(ErrorKind::kConflict, target + " is not a folder", hint);
  if (fs::is_empty(path)) return;
  if (!fs::exists(path / kExportMarker)) {
    throw Error(ErrorKind::kConflict, target + " is not empty, and no export made it", hint);
  }
  std::set<std::string> others = FilesBelow(path);
  others.erase(kExportMarker);
  for (const std::string& ours : Split(ReadFile(path / kExportMarker), '\n')) others.erase(ours);
  std::erase_if(others, [](const fs::path& file) {
    return file.filename() == ".DS_Store" || file.filename() == "Thumbs.db";
  });
  if (others.empty()) return;
  throw Error(
      ErrorKind::kConflict,
      fmt::format("{} holds {}, which no export made", target, EscapeControls(*others.begin())),
      hint);
}

// An exported database ends in this line, after its last block, where DuckDB doesn't look. It
// holds a hash of the file's headers, which change with whatever is written to it later.
std::string SealFor(std::string_view headers) {
  return fmt::format("\n{} {}\n", kExportMarker, Sha256(headers));
}

std::string ReadAt(const fs::path& path, uintmax_t offset, size_t size) {
  std::string bytes(size, '\0');
  const ssize_t count =
      ::pread(OpenFile(path, O_RDONLY).get(), bytes.data(), size, static_cast<off_t>(offset));
  if (count < 0) throw SystemError("can't read " + path.string());
  bytes.resize(count);
  return bytes;
}

std::string HeadersOf(const fs::path& database) {
  constexpr size_t kHeadersSize = size_t{3} * 4096;
  return ReadAt(database, 0, kHeadersSize);
}

void CheckDatabase(const fs::path& path, const std::string& target) {
  constexpr size_t kMagicOffset = 8;
  const std::string hint = "remove it, or give another name";
  const bool is_file = fs::is_regular_file(path);
  const std::string headers = is_file ? HeadersOf(path) : "";
  if (is_file && headers.empty()) return;
  if (headers.find("DUCK", kMagicOffset) != kMagicOffset)
    throw Error(ErrorKind::kConflict, target + " is not a DuckDB file", hint);
  const std::string seal = SealFor(headers);
  const uintmax_t size = fs::file_size(path);
  if (size > seal.size() && ReadAt(path, size - seal.size(), seal.size()) == seal) return;
  throw Error(ErrorKind::kConflict,
              target + " is a database that no export made, or it was written to since", hint);
}

// Removes what killed exports left. REQUIRES: the lock on `parent`.
void Sweep(const fs::path& parent) {
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    if (entry.path().filename().native().starts_with(std::string(kExportMarker) + "-") &&
        entry.is_directory(gone)) {
      RemoveTree(entry.path());
    }
  }
}

void MoveDurably(const fs::path& from, const fs::path& to) {
  if (fs::is_directory(from)) {
    fs::create_directory(to);
    for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
      MoveDurably(entry.path(), to / entry.path().filename());
    }
  } else {
    MoveFile(from, to);
  }
  Sync(to);
}

}  // namespace

void CheckExportTarget(const std::string& target, bool is_folder) {
  const fs::path path = Resolve(target);
  // DuckDB would apply that log to the new file.
  if (!is_folder && fs::exists(path.native() + ".wal")) {
    throw Error(ErrorKind::kConflict,
                fmt::format("a program is writing to {0}, or left {0}.wal behind", target),
                "close it, or remove that file; a dashboard should open the export read-only");
  }
  if (!fs::exists(path)) return;
  is_folder ? CheckFolder(path, target) : CheckDatabase(path, target);
}

void ReplaceExportTarget(const fs::path& result, const std::string& target) {
  const fs::path path = Resolve(target);
  const bool is_folder = fs::is_directory(result);
  if (is_folder) {
    std::string listing;
    for (const std::string& file : FilesBelow(result)) listing += file + "\n";
    WriteFile(result / kExportMarker, listing);
  } else {
    WriteAll(OpenFile(result, O_WRONLY | O_APPEND).get(), SealFor(HeadersOf(result)), target);
  }
  fs::create_directories(path.parent_path());
  const FileLock one_at_a_time = FileLock::Wait(path.parent_path());
  Sweep(path.parent_path());
  const TempDir staging(path.parent_path(), std::string(kExportMarker) + "-");
  const fs::path staged = staging.path() / "new";
  MoveDurably(result, staged);
  CheckExportTarget(target, is_folder);
  const bool exists = fs::exists(path);
  if (exists) fs::permissions(staged, fs::status(path).permissions());
  if (::renameat2(AT_FDCWD, staged.c_str(), AT_FDCWD, path.c_str(),
                  is_folder && exists ? RENAME_EXCHANGE : 0) != 0) {
    const bool unsupported = errno == EINVAL;
    Error error = SystemError("can't replace " + target);
    if (unsupported)
      error.hint =
          "this file system can't swap two folders: export to a new one, or to a .duckdb file";
    throw std::move(error);
  }
  Sync(path.parent_path());
}

}  // namespace lakana::storage
