#include "lsp/state/stamp.h"

#include <cstdlib>

#include <fmt/format.h>

#include "platform/file_system.h"

namespace lakana::lsp {

void Stamp::AddFile(const fs::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return;
  const timespec changed = ChangeTime(status);
  text_ += fmt::format("{} {} {} {}\n", path.native(), status.st_ino, status.st_size,
                       Nanoseconds(changed));
  const int64_t tick_millis = changed.tv_nsec == 0 ? 2000 : 20;  // Some file systems keep seconds.
  is_early_ = is_early_ || std::abs(NowMillis() - Milliseconds(changed)) < tick_millis;
}

void Stamp::AddTree(const fs::path& folder) {
  std::error_code gone;
  const auto options = fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator it(folder, options, gone), end; it != end;
       it.increment(gone)) {
    AddFile(it->path());
  }
}

}  // namespace lakana::lsp
