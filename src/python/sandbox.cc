#include "python/sandbox.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "python/cache_folder.h"

namespace lakana::python {
namespace {

// Nothing for a folder that is missing, or that we may not list.
std::vector<fs::path> Entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; it != end; it.increment(error)) {
    entries.push_back(it->path());
  }
  return entries;
}

// The folders, and whatever the links directly in them lead to, such as tables on another disk.
std::set<fs::path> WithLinkTargets(const std::vector<fs::path>& folders) {
  std::set<fs::path> paths;
  for (const fs::path& folder : folders) {
    paths.insert(ResolveLinks(folder));
    for (const fs::path& entry : Entries(folder)) {
      if (std::error_code gone; fs::is_symlink(entry, gone)) paths.insert(ResolveLinks(entry));
    }
  }
  return paths;
}

// Landlock can't exclude a path under an allowed one. So no folder above a hidden path gets a
// rule; its other entries do.
class RulesAround {
 public:
  RulesAround(const std::set<fs::path>& hidden, Ruleset& ruleset) : ruleset_(ruleset) {
    for (fs::path path : hidden) {
      for (; path.has_relative_path(); path = path.parent_path()) {
        above_.insert(path.parent_path());
        Withhold(path);
      }
      Withhold(path);
    }
    for (const fs::path& path : hidden) above_.erase(path);  // One may lie in another.
  }

  // `path` has no link above it.
  void Allow(const fs::path& path, Grant grant) {
    if (above_.contains(path)) {
      for (const fs::path& entry : Entries(path)) Allow(entry, grant);
      return;
    }
    const Fd opened(::open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!opened && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) {
      throw SystemError("can't make the sandbox");
    }
    // What is gone or shut needs no rule. Nor does a link: access is judged where it leads.
    struct stat status{};
    if (!opened || ::fstat(opened.get(), &status) != 0 || S_ISLNK(status.st_mode)) return;
    if (withheld_.contains({status.st_dev, status.st_ino})) return;
    ruleset_.Allow(opened, S_ISDIR(status.st_mode), grant, path);
  }

 private:
  void Withhold(const fs::path& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0) withheld_.emplace(status.st_dev, status.st_ino);
  }

  Ruleset& ruleset_;
  std::set<fs::path> above_;
  // Hidden paths and the folders above them. A rule binds to an inode, under all of its names, so
  // a bind mount of one of these gets none either.
  std::set<std::pair<dev_t, ino_t>> withheld_;
};

std::vector<fs::path> ReadPaths(const Settings& settings) {
  std::vector<fs::path> paths;
  for (const std::string& path : Split(settings.read_paths, ':')) {
    if (!path.empty()) paths.emplace_back(path);
  }
  return paths;
}

// What programs need to start, resolve names and trust certificates. A link's target counts.
std::vector<fs::path> SystemPaths(const fs::path& python) {
  std::vector<fs::path> paths = {"/usr",
                                 "/bin",
                                 "/sbin",
                                 "/lib",
                                 "/lib32",
                                 "/lib64",
                                 "/etc",
                                 "/proc",
                                 "/sys",
                                 "/etc/resolv.conf",
                                 "/etc/localtime",
                                 "/etc/ssl/certs",
                                 "/var/lib/ca-certificates",
                                 python};
  for (const char* name : {"lib", "lib64", "ssl", "share/zoneinfo"})
    paths.push_back(python.parent_path().parent_path() / name);
  return paths;
}

}  // namespace

void CheckSandboxSettings(const Settings& settings) {
  for (const fs::path& path : ReadPaths(settings)) {
    if (std::error_code error; path.is_absolute() && fs::exists(path, error)) continue;
    throw Error(ErrorKind::kUsage,
                fmt::format("LAKANA_RUN__READ_PATHS can't hold `{}`", path.string()),
                "it takes the absolute paths of existing files or folders, joined by `:`");
  }
  const std::string& choice = settings.sandbox;
  if (choice == "auto" || choice == "required" || choice == "off") return;
  throw Error(ErrorKind::kUsage, fmt::format("LAKANA_RUN__SANDBOX can't be `{}`", choice),
              "it takes `auto`, `required` or `off`");
}

bool UsesSandbox(const Settings& settings) {
  if (settings.sandbox == "off") return false;
  if (HasLandlock()) return true;
  if (settings.sandbox == "required") {
    throw Error(ErrorKind::kFailed,
                "LAKANA_RUN__SANDBOX is `required`, and this kernel offers no Landlock",
                "use Linux 5.13 or newer with Landlock enabled, or set it to `auto` to run Python "
                "assets unconfined");
  }
  static std::once_flag warned;
  std::call_once(warned, [] {
    LogWarning(
        "this kernel offers no Landlock, so Python assets run without a sandbox; "
        "LAKANA_RUN__SANDBOX=off accepts that, and `required` refuses it");
  });
  return false;
}

Sandbox MakeSandbox(const Settings& settings, const TaskFolders& folders) {
  const fs::path attempts = CacheFolder("attempts");
  std::vector<fs::path> secret = folders.instance;
  secret.insert(secret.end(), {attempts.parent_path(), VenvFolder(settings)});
  if (const std::optional<fs::path> profiles = ProfileFolder()) secret.push_back(*profiles);
  std::set<fs::path> hidden = WithLinkTargets(secret);

  // Shared memory is files made directly in this folder, and that right can't stop at its top.
  const fs::path shared_memory = ResolveLinks("/dev/shm");
  const auto is_shared = [&](const fs::path& path) {
    return IsWithin(ResolveLinks(path), shared_memory);
  };
  const bool may_share =
      std::ranges::none_of(hidden, is_shared) && std::ranges::none_of(folders.readable, is_shared);

  hidden.insert("/dev");  // A disk's device holds every file.
  std::vector<fs::path> open = ReadPaths(settings);
  const bool is_strict = folders.is_team_worker || !open.empty();
  if (is_strict) {
    std::ranges::move(SystemPaths(folders.python), std::back_inserter(open));
    // What the worker's own user may read among the system's files.
    for (const char* name : {"lakana", "shadow", "shadow-", "gshadow", "gshadow-", "ssh",
                             "ssl/private", "pki/tls/private"})
      hidden.insert(ResolveLinks(fs::path("/etc") / name));
  } else {
    open = {"/"};
  }

  Sandbox sandbox;
  RulesAround rules(hidden, sandbox.ruleset);
  for (const fs::path& given : open) {
    const fs::path path = ResolveLinks(given);
    const auto hides = [&](const fs::path& folder) { return IsWithin(path, folder); };
    if (std::ranges::none_of(hidden, hides)) rules.Allow(path, Grant::kRead);
  }
  rules.Allow(shared_memory, may_share ? Grant::kWrite : Grant::kRead);
  for (const char* name : {"null", "zero", "full", "random", "urandom"}) {
    rules.Allow(fs::path("/dev") / name, Grant::kDevice);
  }
  for (const fs::path& folder : folders.readable) rules.Allow(ResolveLinks(folder), Grant::kRead);
  for (const fs::path& folder : folders.writable) rules.Allow(ResolveLinks(folder), Grant::kWrite);

  sandbox.hint =
      fmt::format("declare tables as `inputs`; {}; {}LAKANA_RUN__SANDBOX=off lifts it",
                  is_strict ? "read only the system's folders and LAKANA_RUN__READ_PATHS"
                            : "name a file in full, or move it to a subfolder, where its folder "
                              "also holds the project or Lakana's cache",
                  may_share ? "" : "`multiprocessing` needs them moved out of /dev/shm; ");
  return sandbox;
}

}  // namespace lakana::python
