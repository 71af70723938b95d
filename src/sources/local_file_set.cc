#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>
#include <thread>

#include <fmt/format.h>

#include "base/error.h"
#include "base/error_code.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "platform/file_system.h"
#include "platform/unfinished_file.h"
#include "sources/file_set.h"

namespace lakana::sources {
namespace {

// The stamp includes the ctime, which no program can set. So it shows an edit that kept the size
// and the modification time.
ListedFile Describe(std::string name, const struct stat& status) {
  const timespec modified = ModificationTime(status);
  const timespec changed = ChangeTime(status);
  std::string identity = fmt::format("{:x}.{:x}.{:x}.{:x}", status.st_ino, status.st_size,
                                     modified.tv_sec, modified.tv_nsec);
  std::string stamp = fmt::format("{}/{:x}.{:x}", identity, changed.tv_sec, changed.tv_nsec);
  return {std::move(name), std::move(stamp), std::move(identity), status.st_size};
}

class LocalFileSet : public FileSet {
 public:
  LocalFileSet(Pattern pattern, const Reach& reach)
      : pattern_(std::move(pattern)),
        project_(reach.project),
        roots_(storage::Roots::Parse(kRootsSetting, reach.roots)),
        forbidden_(reach.forbidden) {
    if (roots_.folders.empty() && (reach.needs_roots || !reach.roots.empty())) {
      throw Error(ErrorKind::kForbidden, "this worker doesn't allow sources to read local files",
                  fmt::format("have the operator add the files' folder to {}", kRootsSetting))
          .With(ErrorCode::kOutsideSourceRoots);
    }
    if (project_.empty() && !pattern_.folder().starts_with('/')) {
      throw Error(ErrorKind::kInvalid,
                  "the path is relative, but this worker has no project folder",
                  "give an absolute path, or s3://BUCKET/PATH");
    }
  }

  Listing List(const Cancellation& cancel) override {
    Search search{cancel};
    Walk(pattern_.folder(), 0, search);
    // A link such as `latest.csv` stands for a file only if nothing else in the set does.
    std::ranges::sort(search.found, {},
                      [](const Found& f) { return std::tie(f.is_link, f.file.name); });
    std::set<Inode> linked;
    std::set<Inode> seen;
    for (const Found& found : search.found) {
      if (found.is_link) linked.insert(found.inode);
    }
    std::vector<ListedFile>& files = search.listing.files;
    for (Found& found : search.found) {
      const bool repeats = linked.contains(found.inode) && !seen.insert(found.inode).second;
      if (repeats && found.is_link) continue;
      // With two `**`, there is more than one way to a file.
      if (files.empty() || files.back().name != found.file.name)
        files.push_back(std::move(found.file));
    }
    if (!linked.empty()) std::ranges::sort(files, {}, &ListedFile::name);
    listed_at_ = SteadyClock::now();
    std::ranges::sort(search.listing.broken_links);
    return std::move(search.listing);
  }

  bool Fetch(const ListedFile& file, const fs::path& to, const Cancellation& cancel) override {
    const Fd input(::open((project_ / file.name).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!input && errno == ENOENT) return false;
    if (!input) throw SystemError("can't open " + file.name);
    CheckReach(PathOfOpenFile(input.get()), file.name);
    struct stat status{};
    const auto as_listed = [&] {
      return ::fstat(input.get(), &status) == 0 && Describe("", status).stamp == file.stamp;
    };
    if (!as_listed()) return false;
    WaitOutTick(status, cancel);
    if (IsOpenForWriting(input)) return false;
    const Fd output = OpenFile(to, O_WRONLY | O_CREAT | O_TRUNC);
    std::array<char, size_t{64} << 10> buffer;
    for (int64_t left = file.size; left > 0;) {
      cancel.Check();
      const size_t count = ReadSome(input.get(), buffer.data(), buffer.size(), file.name);
      if (count == 0) return false;
      WriteAll(output.get(), {buffer.data(), count}, to.native());
      left -= static_cast<int64_t>(count);
    }
    return as_listed();
  }

  std::string OriginOf(const ListedFile& file) override {
    const std::optional<FileBirth> birth = BirthOf(project_ / file.name);
    if (!birth) return "";
    const std::string inode = fmt::format("{:x}.", birth->inode);
    if (!file.identity.starts_with(inode)) return "";
    if (birth->time.tv_sec == 0) return inode + "?";
    return fmt::format("{}{:x}.{:x}", inode, birth->time.tv_sec, birth->time.tv_nsec);
  }

 private:
  using Inode = std::pair<dev_t, ino_t>;
  struct Found {
    ListedFile file;
    Inode inode;
    bool is_link = false;  // Also true if it lies below a link that a wildcard matched.
  };
  struct Search {
    const Cancellation& cancel;
    std::vector<Found> found;
    Listing listing;
  };

  void CheckReach(const fs::path& real, const std::string& name) const {
    const std::string shown = name.empty() ? "." : EscapeControls(name);
    if (forbidden_.Contains(real)) {
      throw Error(ErrorKind::kForbidden,
                  fmt::format("{} leads into Lakana's own files, which no source may read", shown),
                  "to read a table, select from it in an asset");
    }
    if (roots_.folders.empty() || roots_.Contains(real)) return;
    throw Error(
        ErrorKind::kForbidden,
        fmt::format("{} leads outside the folders that sources may read", shown),
        fmt::format("move the files, or have the operator add their folder to {}", kRootsSetting))
        .With(ErrorCode::kOutsideSourceRoots);
  }

  // A second write within one tick of the file system's clock leaves the stamp as it is, so the
  // content is read only after that tick.
  void WaitOutTick(const struct stat& status, const Cancellation& cancel) const {
    const Millis tick{ChangeTime(status).tv_nsec == 0 ? 2000 : 11};
    const Millis changed{Milliseconds(ChangeTime(status))};
    while (Millis(NowMillis()) <= changed + tick && SteadyClock::now() <= listed_at_ + tick) {
      cancel.Check();
      std::this_thread::sleep_for(Millis(2));
    }
  }

  // Finds what `parts()[index]` and the parts after it match in `folder`.
  void Walk(const std::string& folder, size_t index, Search& search,
            bool below_link = false) const {
    const fs::path path = project_ / folder;
    // Check the reach first, so that no error reveals what lies out of reach.
    CheckReach(ResolveLinks(path), folder);
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(::opendir(path.c_str()), ::closedir);
    if (!entries && (errno == ENOENT || errno == ENOTDIR)) return;
    if (!entries) throw SystemError("can't list " + EscapeControls(folder));
    const int fd = ::dirfd(entries.get());
    const fs::path real = PathOfOpenFile(fd);
    CheckReach(real, folder);

    const bool any_depth = pattern_.parts()[index] == "**";
    const size_t own = any_depth ? index + 1 : index;
    const bool wants_files = own + 1 == pattern_.parts().size();
    while (const dirent* entry = Next(entries.get(), folder)) {
      search.cancel.Check();
      const char* name = entry->d_name;
      const bool matches = pattern_.PartMatches(own, name);
      const bool descends =
          any_depth && entry->d_type != DT_REG && pattern_.PartMatches(index, name);
      if (!matches && !descends) continue;
      struct stat status{};
      if (!Stat(fd, folder, name, AT_SYMLINK_NOFOLLOW, status)) continue;
      const bool is_link = S_ISLNK(status.st_mode);
      if (is_link) {
        if (!matches) continue;  // `**` follows no link, and so meets no loop.
        CheckReach(ResolveLinks(real / name), folder + name);
        if (!Stat(fd, folder, name, 0, status)) {
          search.listing.broken_links.push_back(folder + name);
          continue;
        }
        if (std::error_code unknown; S_ISDIR(status.st_mode) && fs::is_empty(real / name, unknown))
          search.listing.links_to_empty_folders.push_back(folder + name);
      }
      if (S_ISREG(status.st_mode) && matches && wants_files) {
        search.found.push_back({Describe(CheckedName(folder + name), status),
                                {status.st_dev, status.st_ino},
                                is_link || below_link});
      }
      if (!S_ISDIR(status.st_mode)) continue;
      if (pattern_.parts().size() == 1 && pattern_.parts()[0] == name) {
        CheckReach(real / name, folder + name);
        throw Error(ErrorKind::kInvalid, "the path is a folder",
                    fmt::format("name the files in it: `{}{}/*`", folder, name));
      }
      // A wildcard passes over the instance's folder, as it does over a hidden one.
      if (pattern_.parts()[own] != name && forbidden_.Contains(real / name)) continue;
      if (descends && !is_link) Walk(folder + name + "/", index, search, below_link);
      if (matches && !wants_files)
        Walk(folder + name + "/", own + 1, search, below_link || is_link);
    }
  }

  static const dirent* Next(DIR* entries, const std::string& folder) {
    while (true) {
      errno = 0;
      const dirent* entry = ::readdir(entries);
      if (entry == nullptr && errno != 0) throw SystemError("can't list " + EscapeControls(folder));
      if (entry == nullptr) return nullptr;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") return entry;
    }
  }

  // Returns false if the file is gone.
  static bool Stat(int fd, const std::string& folder, const char* name, int flags,
                   struct stat& status) {
    if (::fstatat(fd, name, &status, flags) == 0) return true;
    if (errno == ENOENT) return false;
    throw SystemError("can't read " + EscapeControls(folder + name));
  }

  static std::string CheckedName(std::string name) {
    if (!FindInvalidUtf8(name)) return name;
    throw Error(ErrorKind::kInvalid, Location{EscapeControls(name)}, "the file's name is not UTF-8",
                "rename it");
  }

  const Pattern pattern_;
  const fs::path project_;
  const storage::Roots roots_;
  const storage::Roots forbidden_;
  SteadyClock::time_point listed_at_;
};

}  // namespace

std::unique_ptr<FileSet> OpenFileSet(const Pattern& pattern, const Reach& reach) {
  if (pattern.IsInS3()) return OpenS3FileSet(pattern, reach);
  return std::make_unique<LocalFileSet>(pattern, reach);
}

}  // namespace lakana::sources
