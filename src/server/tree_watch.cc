#include "server/tree_watch.h"

#include <sys/stat.h>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/log.h"
#include "platform/file_system.h"
#include "project/layout.h"

namespace lakana::server {

std::string TreeWatch::Stamp() const {
  std::set<std::string> paths = deployed_;
  // A file that is unreadable, or that vanishes meanwhile, is left for a deploy to report.
  std::error_code ignored;
  for (fs::recursive_directory_iterator at(root_, fs::directory_options::skip_permission_denied,
                                           ignored);
       at != fs::end(at); at.increment(ignored)) {
    const std::string path = at->path().lexically_relative(root_);
    const bool is_watched = at.depth() > 0 || project::IsDefinitionFolder(path) || path == "tests";
    if (!is_watched) at.disable_recursion_pending();
    if (is_watched || project::IsDefinitionFile(path) || path == ".gitignore") paths.insert(path);
  }
  std::string stamps;
  for (const std::string& path : paths) {
    struct stat status{};
    if (::stat((root_ / path).c_str(), &status) != 0) continue;
    const timespec changed = ChangeTime(status);
    stamps += fmt::format("{}:{}:{}.{}:{}\n", status.st_ino, status.st_size, changed.tv_sec,
                          changed.tv_nsec, path);
  }
  return Sha256(stamps);
}

std::string TreeWatch::Revision(const Cancellation& cancel) {
  const std::scoped_lock lock(mutex_);
  if (Stamp() == revision_) return revision_;
  try {
    const project::Tree tree = project::ReadTree(root_, options_, cancel);
    deployed_.clear();
    for (const auto& [path, file] : tree.files) deployed_.insert(path);
  } catch (...) {
    cancel.Check();
    LogDebug(CurrentError().message);
  }
  return revision_ = Stamp();
}

}  // namespace lakana::server
