// Notices edits to a project's files, by comparing their sizes and times.
#pragma once

#include <mutex>
#include <set>
#include <string>

#include "base/cancel.h"
#include "base/files.h"
#include "project/files/tree.h"

namespace lakana::server {

// Thread-safe.
class TreeWatch {
 public:
  TreeWatch(fs::path root, project::TreeOptions options)
      : root_(std::move(root)), options_(std::move(options)) {}

  // Returns a value that changes when a definition, a unit test or a deployed file does. It reads
  // no file's content unless something has changed.
  std::string Revision(const Cancellation& cancel);

 private:
  std::string Stamp() const;

  const fs::path root_;
  std::mutex mutex_;  // Guards all below.
  project::TreeOptions options_;
  std::set<std::string> deployed_;  // The files that a deploy took, as of the last change.
  std::string revision_;
};

}  // namespace lakana::server
