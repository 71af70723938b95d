#include "storage/write_behind.h"

#include <fcntl.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "base/files.h"

namespace lakana::storage {
namespace {

void StartWriting(const fs::path& folder) {
  std::error_code gone;
  for (fs::directory_iterator it(folder, gone), end; !gone && it != end; it.increment(gone)) {
    if (!it->is_regular_file(gone)) continue;
    const Fd file(::open(it->path().c_str(), O_RDONLY | O_CLOEXEC));
    if (file) ::sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  }
}

}  // namespace

WriteBehind::WriteBehind(const fs::path& folder)
    : thread_([folder](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds kPause{100};
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any stopped;
        while (!stopped.wait_for(lock, stop, kPause, [&] { return stop.stop_requested(); }))
          StartWriting(folder);
      }) {}

}  // namespace lakana::storage
