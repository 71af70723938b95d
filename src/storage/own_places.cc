#include "storage/own_places.h"

#include <sys/stat.h>

#include <cerrno>

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/settings.h"
#include "storage/object_store.h"

namespace lakana::storage {
namespace {

// Describes a Lakana folder for a message, or returns "" for any other folder. A folder that is
// recognized by its name may not contain an instance yet.
std::string_view DescribePlace(const fs::path& folder) {
  std::error_code hidden;
  const auto has = [&](const char* name) { return fs::exists(folder / name, hidden); };
  const auto chosen = EnvironmentVariable("LAKANA_DATA_DIR");
  if (folder.filename() == ".lakana" || (chosen && folder == ResolveLinks(fs::absolute(*chosen))) ||
      (has(kOwnRoot) && (has(kDatabaseFile) || has(kPostgresSign)))) {
    return "an instance's folder";
  }
  return has(kMarkerKey) ? "a storage root" : "";
}

}  // namespace

void MakePrivate(const fs::path& folder) {
  struct stat status{};
  if (::stat(folder.c_str(), &status) != 0) throw SystemError("can't open " + folder.native());
  constexpr mode_t kShared = S_IRWXG | S_IRWXO;
  if ((status.st_mode & kShared) == 0 ||
      ::chmod(folder.c_str(), status.st_mode & ALLPERMS & ~kShared) == 0)
    return;
  if (errno != EPERM) throw SystemError("can't change the mode of " + folder.native());
  if ((status.st_mode & S_IRWXO) == 0) return;
  throw Error(
      ErrorKind::kForbidden,
      folder.native() +
          " is accessible to every user of this machine, and only its owner can change that",
      "have its owner run `chmod o-rwx` on it, or use a folder of your own");
}

void RefuseOwnPlace(const fs::path& target) {
  // Check both forms of the path. A link may lead into an instance's folder, or out of it to where
  // the instance keeps some of its files.
  const fs::path named = fs::absolute(target).lexically_normal();
  for (fs::path folder : {ResolveLinks(fs::absolute(target)), named}) {
    for (; folder.has_relative_path(); folder = folder.parent_path()) {
      const std::string_view place = DescribePlace(folder);
      if (place.empty()) continue;
      throw Error(ErrorKind::kUsage,
                  fmt::format("{} is in {}, which only Lakana writes", target.native(), place),
                  "choose a place outside it");
    }
  }
}

}  // namespace lakana::storage
