#include "cli/new_project.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "platform/install.h"

namespace lakana::cli {
namespace {

// The lines of a new `lakana.yaml` that identify the project in `root`.
std::string IdentityLines(const fs::path& root) {
  const std::string name(Trim(
      fs::weakly_canonical(fs::absolute(root / "lakana.yaml")).parent_path().filename().native()));
  const bool is_usable = !name.empty() && !FindInvalidUtf8(name) && EscapeControls(name) == name;
  return fmt::format(
      "# The project's name, and an id that tells it from other projects of that name. Every "
      "checkout\n"
      "# shares both. If you copy this folder to start another project, change both.\n"
      "repo: {}\nid: \"{}\"\n",
      DumpJson(is_usable ? name : "project"), NewUuid());
}

}  // namespace

NewFiles EmptyProject(const fs::path& root) {
  const fs::path sample = OwnFiles() / "sample";
  return {{"lakana.yaml", IdentityLines(root)},
          {".gitignore", ReadFile(sample / ".gitignore")},
          {"AGENTS.md", ReadFile(sample / "AGENTS.md")}};
}

NewFiles SampleProject(const fs::path& root) {
  const fs::path sample = OwnFiles() / "sample";
  NewFiles files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(sample)) {
    const std::string path = entry.path().lexically_relative(sample);
    if (entry.is_regular_file() && path.find("__pycache__") == std::string::npos)
      files[path] = ReadFile(entry.path());
  }
  files["lakana.yaml"].insert(0, IdentityLines(root) + "\n");
  return files;
}

std::vector<std::string> WriteProject(const fs::path& root, const NewFiles& files) {
  std::vector<std::string> paths;
  for (const auto& [path, content] : files) {
    if (!fs::exists(fs::symlink_status(root / path))) {
      paths.push_back(path);
    } else if (path != "README.md" && path != "AGENTS.md" && path != ".gitignore") {
      throw Error(ErrorKind::kConflict, (root / path).string() + " already exists",
                  "give `lakana init` a new folder's name");
    }
  }
  for (const std::string& path : paths) {
    fs::create_directories((root / path).parent_path());
    WriteFile(root / path, files.at(path));
  }
  return paths;
}

}  // namespace lakana::cli
