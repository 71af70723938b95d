#include "platform/supervisor/system_calls.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstring>

namespace lakana {
namespace {

bool CloseListedFrom(int lowest) {
  const int list = ::open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (list < 0) return false;
  alignas(dirent64) std::array<char, 4096> entries;
  ssize_t size = 0;
  while ((size = ::syscall(SYS_getdents64, list, entries.data(), entries.size())) > 0) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      int fd = -1;
      std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), fd);
      if (fd >= lowest && fd != list) ::close(fd);
      at += entry->d_reclen;
    }
  }
  ::close(list);
  return size == 0;
}

}  // namespace

bool AddLandlockRule(int ruleset, int path, uint64_t rights) {
  constexpr int kPathBeneath = 1;
  const struct [[gnu::packed]] {
    uint64_t rights;
    int32_t path;
  } rule{rights, path};
  return ::syscall(kLandlockAddRuleCall, ruleset, kPathBeneath, &rule, 0) == 0;
}

void CloseFrom(int lowest) {
  // close_range needs Linux 5.9.
  if (::syscall(kCloseRangeCall, lowest, ~0U, 0) == 0 || CloseListedFrom(lowest)) return;
  for (int fd = ::getdtablesize() - 1; fd >= lowest; --fd) ::close(fd);
}

}  // namespace lakana
