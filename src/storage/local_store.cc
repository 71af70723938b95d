#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/ids.h"
#include "storage/object_store.h"

namespace lakana::storage {
namespace {

// Readers disagree on whether a `file:` URI is percent-encoded, and cut it at `#` or `?`.
// They agree on a plain path, so a root that would need escaping is written as one.
std::string RootLocation(const fs::path& root) {
  const bool plain = std::ranges::all_of(root.native(), [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/._-").find(static_cast<char>(c)) != std::string_view::npos;
  });
  return (plain ? "file://" : "") + root.native() + "/";
}

class LocalStore : public ObjectStore {
 public:
  explicit LocalStore(const fs::path& root) : root_(root), location_(RootLocation(root)) {}

  void Put(const std::string& key, std::string_view bytes) override {
    const fs::path path = Prepare(key);
    const fs::path partial = path.parent_path() / (".partial-" + NewId());
    try {
      const Fd file = OpenFile(partial, O_WRONLY | O_CREAT | O_EXCL);
      WriteAll(file.get(), bytes, path.native());
      if (::fsync(file.get()) != 0) throw SystemError("can't sync " + path.native());
      MoveFile(partial, path);
    } catch (...) {
      RemoveTree(partial);
      throw;
    }
  }

  void Adopt(const std::string& key, const fs::path& file) override {
    Sync(file);
    MoveFile(file, Prepare(key));
  }

  void Flush(const std::vector<std::string>& keys) override {
    std::set<std::string> folders = {""};
    for (const std::string& key : keys) {
      for (size_t at = key.find('/'); at != std::string::npos; at = key.find('/', at + 1)) {
        folders.insert(key.substr(0, at));
      }
    }
    for (const std::string& folder : folders) Sync(root_ / folder);
  }

  void Remove(const std::string& key) override { fs::remove(root_ / key); }

  std::vector<std::string> List(const std::string& folder) override {
    std::vector<std::string> keys;
    if (!Exists(folder)) return keys;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root_ / folder)) {
      if (entry.is_regular_file()) keys.push_back(entry.path().lexically_relative(root_));
    }
    return keys;
  }

  bool Exists(const std::string& key) override { return fs::exists(root_ / key); }
  std::string Get(const std::string& key) override { return ReadFile(root_ / key); }
  fs::path LocalPath(const std::string& key) override { return root_ / key; }
  std::string Location(const std::string& key) const override { return location_ + key; }

  std::string KeyOf(std::string_view location) const override {
    if (!location.starts_with(location_) ||
        location.find("/../", location_.size() - 1) != std::string_view::npos) {
      throw Error(ErrorKind::kCorrupt,
                  fmt::format("{} lies outside this instance's storage, {}", location, location_));
    }
    return std::string(location.substr(location_.size()));
  }

 private:
  fs::path Prepare(const std::string& key) const {
    fs::path path = root_ / key;
    fs::create_directories(path.parent_path());
    return path;
  }

  fs::path root_;
  std::string location_;
};

}  // namespace

std::unique_ptr<ObjectStore> OpenLocalStore(const fs::path& root) {
  return std::make_unique<LocalStore>(root);
}

}  // namespace lakana::storage
