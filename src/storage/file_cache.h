// Local copies of remote objects, within a size. The least recently used go first.
#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>

namespace lakana::storage {

// Thread-safe, and shared between processes. Readers hold hard links of their own, so eviction
// takes nothing from them, and a query may read more than the cache holds.
class FileCache {
 public:
  FileCache(const std::filesystem::path& folder, std::int64_t most_bytes);

  // Makes the new file `link` a copy of the object, if the cache has it.
  bool Lend(const std::string& url, const std::filesystem::path& link);
  std::optional<std::string> Read(const std::string& url) const;
  // `file` is on the cache's file system, and never changes again.
  void Keep(const std::string& url, const std::filesystem::path& file);
  void Forget(const std::string& url);

 private:
  std::filesystem::path PathOf(const std::string& url) const;
  // Returns the size that is left.
  std::int64_t Evict() const;

  std::filesystem::path folder_;
  const std::int64_t most_bytes_;
  std::mutex mutex_;
  std::int64_t room_ = 0;  // What we may add before we look at the folder again. Guarded by mutex_.
};

}  // namespace lakana::storage
