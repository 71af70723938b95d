// Operations on files that POSIX lacks, or that systems spell differently.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/files.h"

namespace lakana {

inline timespec AccessTime(const struct stat& status) { return status.st_atim; }
inline timespec ModificationTime(const struct stat& status) { return status.st_mtim; }
// When the file's bytes or metadata last changed. Unlike the other two times, no program can set
// it.
inline timespec ChangeTime(const struct stat& status) { return status.st_ctim; }

inline std::int64_t Nanoseconds(timespec time) {
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}
inline std::int64_t Milliseconds(timespec time) {
  return (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
}

// Identifies a file across renames. An inode number is soon reused, but not with the same time.
struct FileBirth {
  std::uint64_t inode = 0;
  timespec time{};  // Zero if the file system doesn't record it.
};
// Follows links. On failure, returns nullopt with errno set.
std::optional<FileBirth> BirthOf(const fs::path& path);

// Returns where an open file is now, whatever has happened to the links that led to it.
fs::path PathOfOpenFile(int fd);

// Returns a file that has no name and lives in memory, positioned at the start of `content`.
Fd MemoryFile(std::string_view content);

// Lets a pipe hold 1 MiB, if the system allows that.
void EnlargePipe(const Fd& pipe);

// Makes all the files below `folder` durable, with one call instead of one for each.
void SyncTree(const fs::path& folder);

// Atomically exchanges two existing paths. On failure, returns false with errno set, which is
// EINVAL if the file system can't do it.
bool SwapPaths(const fs::path& first, const fs::path& second);

// Reads an extended attribute of at most 128 bytes. Returns "" if there is none.
std::string GetFileAttribute(const Fd& file, const char* name);
// Sets an extended attribute, or does nothing if the file or its file system doesn't allow that.
void SetFileAttribute(const Fd& file, const char* name, std::string_view value);

// Notices when any process closes a file that it had opened for writing.
class FileWatcher {
 public:
  // Creates the file if it is missing.
  explicit FileWatcher(const fs::path& path);

  // Waits at most `longest`. Returns whether that has happened since the previous call.
  bool Wait(Millis longest);

 private:
  Fd events_;
};

}  // namespace lakana
