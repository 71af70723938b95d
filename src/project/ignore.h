// The patterns of a `.gitignore` or a `.lakanaignore`, with git's rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lakana::project {

class IgnoreRules {
 public:
  // `folder` is the file's own, relative to the project: empty, or ending in `/`.
  // Later rules win.
  void Add(const std::string& folder, std::string_view text);

  // REQUIRES: no folder above `path` is ignored.
  bool Ignores(const std::string& path, bool is_folder) const;

 private:
  struct Rule {
    std::string folder;
    std::vector<std::string> parts;
    bool negated = false;
    bool only_folders = false;
  };

  std::vector<Rule> rules_;
};

}  // namespace lakana::project
