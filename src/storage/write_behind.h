// Lets the disk work while a large file is still being made, so that its sync has little left to
// do.
#pragma once

#include <filesystem>
#include <thread>

namespace lakana::storage {

// While it lives, whatever is written to the files of `folder` soon starts on its way to the disk.
// That makes nothing durable, and reports no failure: both are left to the sync.
class WriteBehind {
 public:
  explicit WriteBehind(const std::filesystem::path& folder);

 private:
  std::jthread thread_;
};

}  // namespace lakana::storage
