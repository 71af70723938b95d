// Lets the disk work while a large file is still being made, so that its sync has little left to
// do.
#pragma once

#include <exception>
#include <filesystem>
#include <thread>

namespace lakana::storage {

// Syncs the files of `folder` again and again, on a thread of its own. They still need a last sync.
class WriteBehind {
 public:
  explicit WriteBehind(const std::filesystem::path& folder);

  // Throws what a sync reported, since a later one wouldn't report it again.
  void Finish();

 private:
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace lakana::storage
