// A file seen as one string, in memory that doesn't grow with its size.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

#include "base/cancel.h"
#include "base/files.h"

namespace lakana::ingest {

inline constexpr std::size_t kChunkSize = std::size_t{1} << 20;

class MappedFile {
 public:
  // For a file of ours, which nobody changes.
  MappedFile(const std::filesystem::path& path, const Cancellation& cancel);
  MappedFile(const Fd& file, std::string_view name, const Cancellation& cancel);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }

  // Checks for a cancellation, and returns the memory of `part` to the system. Its bytes stay
  // readable. Safe from any thread.
  void Release(std::string_view part) const;

  // A reader on one thread calls this with its position, and so calls Release now and then.
  void Reached(const char* position) {
    const auto offset = static_cast<std::size_t>(position - bytes().data());
    if (offset >= released_ && offset - released_ <= kChunkSize) return;
    Release(bytes());
    released_ = offset;
  }

 private:
  const Cancellation& cancel_;
  void* address_ = nullptr;
  std::size_t size_ = 0;
  std::size_t released_ = 0;
};

// If another program shortens a mapped file, or its disk fails, reading it raises SIGBUS. While
// this guard lasts, the lost bytes read as zeros instead.
class LostBytesGuard {
 public:
  // The guard protects one file at a time, so it may fail to take effect.
  explicit LostBytesGuard(const MappedFile& file);
  LostBytesGuard(const LostBytesGuard&) = delete;
  LostBytesGuard& operator=(const LostBytesGuard&) = delete;
  ~LostBytesGuard();

  bool is_active() const { return is_active_; }
  bool HasLostBytes() const;

 private:
  bool is_active_;
};

}  // namespace lakana::ingest
