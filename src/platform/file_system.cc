#include "platform/file_system.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include <fmt/format.h>

#include "base/error.h"
#include "platform/sockets.h"

namespace lakana {

std::optional<FileBirth> BirthOf(const fs::path& path) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0)
    return std::nullopt;
  if ((status.stx_mask & STATX_BTIME) == 0) status.stx_btime = {};
  return FileBirth{status.stx_ino, {status.stx_btime.tv_sec, status.stx_btime.tv_nsec}};
}

fs::path PathOfOpenFile(int fd) { return fs::read_symlink(fmt::format("/proc/self/fd/{}", fd)); }

Fd MemoryFile(std::string_view content) {
  Fd file(::memfd_create("lakana", MFD_CLOEXEC));
  if (!file) throw SystemError("can't make a file in memory");
  WriteAll(file.get(), content, "a file in memory");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

void EnlargePipe(const Fd& pipe) { ::fcntl(pipe.get(), F_SETPIPE_SZ, 1 << 20); }

void SyncTree(const fs::path& folder) {
  if (::syncfs(OpenFile(folder, O_RDONLY).get()) != 0)
    throw SystemError("can't sync " + folder.native());
}

bool SwapPaths(const fs::path& first, const fs::path& second) {
  return ::renameat2(AT_FDCWD, first.c_str(), AT_FDCWD, second.c_str(), RENAME_EXCHANGE) == 0;
}

std::string GetFileAttribute(const Fd& file, const char* name) {
  std::array<char, 128> buffer{};
  const ssize_t length = ::fgetxattr(file.get(), name, buffer.data(), buffer.size());
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

void SetFileAttribute(const Fd& file, const char* name, std::string_view value) {
  ::fsetxattr(file.get(), name, value.data(), value.size(), 0);
}

FileWatcher::FileWatcher(const fs::path& path) : events_(::inotify_init1(IN_CLOEXEC)) {
  OpenFile(path, O_RDONLY | O_CREAT).Close();
  if (!events_ || ::inotify_add_watch(events_.get(), path.c_str(), IN_CLOSE_WRITE) < 0)
    throw SystemError("can't watch " + path.native());
}

bool FileWatcher::Wait(Millis longest) {
  if (!IsReadable(events_.get(), longest)) return false;
  std::array<char, 4096> events{};
  ReadSome(events_.get(), events.data(), events.size(), "a watched file's events");
  return true;
}

}  // namespace lakana
