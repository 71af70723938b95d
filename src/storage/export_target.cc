#include "storage/export_target.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <functional>
#include <set>

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/paths.h"
#include "base/text.h"
#include "platform/file_system.h"
#include "storage/own_places.h"
#include "storage/roots.h"
#include "storage/s3_export.h"

namespace lakana::storage {
namespace {

constexpr size_t kHeadersSize = size_t{3} * 4096;  // The size of a DuckDB file's headers.
constexpr const char* kFolderHint =
    "an export replaces its whole folder, so export to a new or empty one";

// An exported workbook ends with this, as its zip archive's comment. A spreadsheet program drops
// the comment when it saves the file.
constexpr std::string_view kWorkbookSeal = "\n.lakana-export\n";

enum class ExportShape : std::uint8_t { kFolder, kDatabase, kWorkbook };

ExportShape ShapeOf(const std::string& format) {
  if (format == "duckdb") return ExportShape::kDatabase;
  return format == "workbook" ? ExportShape::kWorkbook : ExportShape::kFolder;
}

// Follows symbolic links, so that a link to the export stays a link.
fs::path Resolve(const std::string& target) { return ResolveLinks(fs::absolute(target)); }

// Lists everything below `folder` except folders, relative to `folder`.
std::set<std::string> FilesBelow(const fs::path& folder) {
  std::set<std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_symlink() || !entry.is_directory())
      files.insert(entry.path().lexically_relative(folder));
  }
  return files;
}

// Throws unless an export made all of `others`, the files in the folder `target`.
void CheckFolder(std::set<std::string> others, const std::function<std::string()>& read_marker,
                 const std::string& target) {
  if (others.erase(kExportMarker) == 0)
    throw Error(ErrorKind::kConflict, target + " is not empty, and isn't an earlier export",
                kFolderHint);
  for (const std::string& ours : Split(read_marker(), '\n')) others.erase(ours);
  std::erase_if(others, [](const fs::path& file) {
    return file.filename() == ".DS_Store" || file.filename() == "Thumbs.db";
  });
  if (others.empty()) return;
  throw Error(ErrorKind::kConflict,
              fmt::format("{} holds {}, which isn't part of an earlier export", target,
                          EscapeControls(*others.begin())),
              kFolderHint);
}

// Returns the line that ends an exported database, after its last block, where DuckDB doesn't look.
// The line holds a hash of the file's headers, which change on any later write.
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

// Marks a file as an export, which a later one may replace.
void SealExport(const fs::path& file, ExportShape shape, const std::string& target) {
  std::string seal;
  if (shape == ExportShape::kWorkbook) {
    // An archive without a comment ends with the comment's length, in two bytes.
    fs::resize_file(file, fs::file_size(file) - 2);
    seal = {static_cast<char>(kWorkbookSeal.size()), '\0'};
    seal += kWorkbookSeal;
  } else {
    seal = SealFor(ReadAt(file, 0, kHeadersSize));
  }
  WriteAll(OpenFile(file, O_WRONLY | O_APPEND).get(), seal, target);
}

// `read_end(n)` returns the last n bytes of the file.
void CheckSeal(ExportShape shape, const std::string& headers,
               const std::function<std::string(size_t)>& read_end, const std::string& target) {
  constexpr size_t kMagicOffset = 8;
  const std::string hint = "remove it, or give another name";
  if (shape == ExportShape::kWorkbook) {
    if (headers.size() > kWorkbookSeal.size() && read_end(kWorkbookSeal.size()) == kWorkbookSeal)
      return;
    throw Error(ErrorKind::kConflict,
                target + " isn't an earlier export, or was changed after the export", hint);
  }
  if (headers.find("DUCK", kMagicOffset) != kMagicOffset)
    throw Error(ErrorKind::kConflict, target + " is not a DuckDB file", hint);
  const std::string seal = SealFor(headers);
  if (headers.size() > seal.size() && read_end(seal.size()) == seal) return;
  throw Error(
      ErrorKind::kConflict,
      target + " is a database that isn't an earlier export, or that was changed after the export",
      hint);
}

void CheckLocal(const std::string& target, ExportShape shape) {
  RefuseOwnPlace(target);
  const fs::path path = Resolve(target);
  // DuckDB would apply an existing write-ahead log to the new file.
  if (shape == ExportShape::kDatabase && fs::exists(path.native() + ".wal")) {
    throw Error(ErrorKind::kConflict,
                fmt::format("a program is writing to {0}, or left {0}.wal behind", target),
                "close it, or remove that file; a dashboard should open the export read-only");
  }
  if (!fs::exists(path)) return;
  if (shape == ExportShape::kFolder) {
    if (!fs::is_directory(path))
      throw Error(ErrorKind::kConflict, target + " is not a folder", kFolderHint);
    if (fs::is_empty(path)) return;
    CheckFolder(FilesBelow(path), [&] { return ReadFile(path / kExportMarker); }, target);
    return;
  }
  const bool is_file = fs::is_regular_file(path);
  if (is_file && fs::is_empty(path)) return;
  CheckSeal(
      shape, is_file ? ReadAt(path, 0, kHeadersSize) : "",
      [&](size_t size) { return ReadAt(path, fs::file_size(path) - size, size); }, target);
}

// If the target is a folder, returns the files in it.
std::set<std::string> CheckInS3(S3Client& s3, const S3Path& place, ExportShape shape,
                                const Cancellation& cancel) {
  const std::string target = place.Url();
  const bool is_object = !place.key.empty() && s3.Exists(place, cancel);
  RefuseStorageRoot(s3, place, cancel);
  if (shape != ExportShape::kFolder) {
    const std::string headers =
        is_object ? s3.GetRange(place, fmt::format("0-{}", kHeadersSize - 1), cancel) : "";
    if (headers.empty()) return {};
    CheckSeal(
        shape, headers,
        [&](size_t size) { return s3.GetRange(place, fmt::format("-{}", size), cancel); }, target);
    return {};
  }
  std::set<std::string> files = KeysBelow(s3, place, cancel);
  if (!files.empty())
    CheckFolder(files, [&] { return s3.Get(Below(place, kExportMarker), cancel); }, target);
  return files;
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

void ReplaceLocal(const fs::path& result, const std::string& target, ExportShape shape) {
  const bool is_folder = shape == ExportShape::kFolder;
  const fs::path path = Resolve(target);
  if (is_folder) {
    std::string listing;
    for (const std::string& file : FilesBelow(result)) listing += file + "\n";
    WriteFile(result / kExportMarker, listing);
  }
  fs::create_directories(path.parent_path());
  const FileLock one_at_a_time = FileLock::Wait(path.parent_path());
  Sweep(path.parent_path());
  const TempDir staging(path.parent_path(), std::string(kExportMarker) + "-");
  const fs::path staged = staging.path() / "new";
  MoveDurably(result, staged);
  CheckLocal(target, shape);
  const bool exists = fs::exists(path);
  if (exists) fs::permissions(staged, fs::status(path).permissions());
  if (is_folder && exists ? !SwapPaths(staged, path)
                          : std::rename(staged.c_str(), path.c_str()) != 0) {
    const bool unsupported = errno == EINVAL;
    Error error = SystemError("can't replace " + target);
    if (unsupported)
      error.hint =
          "this file system can't swap two folders: export to a new one, or to a .duckdb file";
    throw std::move(error);
  }
  Sync(path.parent_path());
}

}  // namespace

std::string ExportFormatOf(const std::string& target, const std::string& format) {
  const std::optional<S3Path> place = ParseS3Place(target);
  if (target.empty() || target.find('\0') != std::string::npos ||
      (place ? place->key.empty() && format == "duckdb"
             : target.find("://") != std::string::npos)) {
    throw Error(ErrorKind::kUsage, fmt::format("can't export to `{}`", target),
                "give a local path, or s3://BUCKET/PATH");
  }
  const std::string ending = AsciiLower(fs::path(place ? place->key : target).extension().native());
  if (ending == ".xlsx" && format != "duckdb") {
    if (format.empty() || format == "xlsx" || format == "workbook") return "workbook";
    throw Error(ErrorKind::kUsage, "`--format` is for a folder, and `--to` names a workbook",
                "leave it out");
  }
  const bool is_database = ending == ".duckdb";
  if (!is_database && format != "duckdb" &&
      (ending == ".csv" || ending == ".parquet" || ending == ".json" || ending == ".db" ||
       ending == ".ddb")) {
    throw Error(
        ErrorKind::kUsage,
        fmt::format("`--to` is a folder, a .duckdb file or an .xlsx file, not a {} file", ending),
        "for one table as one file, use `lakana sql \"FROM ns.name\" --out FILE`");
  }
  if (format.empty()) return is_database ? "duckdb" : "parquet";
  if (is_database && format != "duckdb") {
    throw Error(ErrorKind::kUsage, "`--format` is for a folder, and `--to` names a DuckDB file",
                "leave it out");
  }
  return format;
}

void CheckExportTarget(const std::string& target, const std::string& format,
                       const Settings& settings, const Cancellation& cancel) {
  if (const auto place = ParseS3Place(target)) {
    S3Client s3(settings.s3_addressing, settings.s3_retries);
    CheckInS3(s3, *place, ShapeOf(format), cancel);
  } else {
    CheckLocal(target, ShapeOf(format));
  }
}

void ReplaceExportTarget(const fs::path& result, const std::string& target,
                         const std::string& format, const Settings& settings,
                         const Cancellation& cancel) {
  const ExportShape shape = ShapeOf(format);
  if (shape != ExportShape::kFolder) SealExport(result, shape, target);
  const auto place = ParseS3Place(target);
  if (!place) {
    ReplaceLocal(result, target, shape);
    return;
  }
  S3Client s3(settings.s3_addressing, settings.s3_retries);
  const std::set<std::string> earlier = CheckInS3(s3, *place, shape, cancel);
  if (shape == ExportShape::kFolder) {
    ReplaceS3Folder(s3, result, FilesBelow(result), *place, earlier, cancel);
  } else {
    s3.Upload(result, *place, cancel);
  }
}

}  // namespace lakana::storage
