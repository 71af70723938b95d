#include "storage/write_behind.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "base/error.h"
#include "base/files.h"

namespace lakana::storage {
namespace {

void SyncLargeFiles(const fs::path& folder) {
  constexpr uintmax_t kLeastBytes = 16 << 20;
  std::error_code gone;
  for (fs::directory_iterator it(folder, gone), end; it != end; it.increment(gone)) {
    if (const uintmax_t bytes = it->file_size(gone); gone || bytes < kLeastBytes) continue;
    const Fd file(::open(it->path().c_str(), O_RDONLY | O_CLOEXEC));
    if (file && ::fdatasync(file.get()) != 0)
      throw SystemError("can't sync " + it->path().native());
  }
}

}  // namespace

WriteBehind::WriteBehind(const fs::path& folder)
    : thread_([this, folder](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds kPause{100};
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any stopped;
        try {
          while (!stopped.wait_for(lock, stop, kPause, [&] { return stop.stop_requested(); }))
            SyncLargeFiles(folder);
        } catch (...) {
          failure_ = std::current_exception();
        }
      }) {}

void WriteBehind::Finish() {
  thread_ = {};
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace lakana::storage
