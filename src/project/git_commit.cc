#include "project/git_commit.h"

#include <map>

#include "base/subprocess.h"
#include "base/text.h"

namespace lakana::project {

std::string FindCommit(const fs::path& root, const std::vector<std::string>& files,
                       const Cancellation& cancel) {
  const std::optional<fs::path> program = FindOnPath("git");
  if (!program) return "";
  const auto git = [&](std::vector<std::string> arguments, std::string_view input = "") {
    arguments.insert(arguments.begin(), {*program, "-c", "core.fsmonitor=false"});
    // No protocol is allowed, so that a partial clone fetches nothing.
    const std::map<std::string, std::string> environment = {{"GIT_ALLOW_PROTOCOL", ""}};
    const Captured answer = Capture({arguments, environment, root}, input, cancel);
    return answer.status == 0 ? answer.out : "";
  };
  std::string commit(Trim(git({"rev-parse", "--verify", "HEAD"})));
  if (commit.empty()) return "";

  std::map<std::string, std::string> blobs;  // By path.
  for (const std::string& entry : Split(git({"ls-tree", "-r", "-z", commit}), '\0')) {
    const size_t tab = entry.find('\t');  // "mode type id<tab>path"
    if (tab == std::string::npos) continue;
    const std::string path = entry.substr(tab + 1);
    if (std::error_code gone; !fs::exists(fs::symlink_status(root / path, gone))) return "";
    blobs[path] = Split(entry.substr(0, tab), ' ').back();
  }
  std::string paths;
  std::string committed;
  for (const std::string& path : files) {
    if (!blobs.contains(path)) return "";
    paths += fs::absolute(root / path).string() + "\n";
    committed += blobs.at(path) + "\n";
  }
  if (git({"hash-object", "--no-filters", "--stdin-paths"}, paths) != committed) return "";
  return commit;
}

}  // namespace lakana::project
