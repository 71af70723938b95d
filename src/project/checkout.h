// What `lakana deploy` takes: a commit of the user's own repository, or their working tree.
#pragma once

#include <optional>
#include <string>

#include "base/cancel.h"
#include "base/files.h"

namespace lakana::project {

struct DeployChoice {
  std::string environment;
  std::optional<std::string> ref;
  bool working_tree = false;
};

// With neither choice, `dev` takes the working tree, and any other environment HEAD if that has
// the project.
class Checkout {
 public:
  Checkout(const fs::path& root, const DeployChoice& choice, const Cancellation& cancel);

  // The folder to deploy. A commit's has the notes of upload.h.
  const fs::path& path() const { return path_; }
  // Whether HEAD was meant, but the repository has no commit of the project.
  bool is_uncommitted() const { return is_uncommitted_; }

 private:
  fs::path path_;
  std::optional<TempDir> folder_;
  bool is_uncommitted_ = false;
};

}  // namespace lakana::project
