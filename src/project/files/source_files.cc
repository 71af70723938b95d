#include "project/files/source_files.h"

#include <algorithm>

#include "base/files.h"
#include "base/formats/yaml.h"
#include "base/log.h"
#include "base/text.h"
#include "project/files/tree.h"

namespace lakana::project {
namespace {

bool IsYaml(std::string_view path) {
  const std::string ending = AsciiLower(path.substr(std::min(path.rfind('.'), path.size())));
  return ending == ".yaml" || ending == ".yml";
}

bool DefinesProject(const std::string& path) {
  return path == kConfigFile || path == "pyproject.toml" || path == "uv.lock" ||
         path.starts_with("wheelhouse/") || path.starts_with("seeds/") || path.ends_with(".sql") ||
         path.ends_with(".py") || (path.starts_with("sources/") && IsYaml(path));
}

}  // namespace

SourceFiles::SourceFiles(const fs::path& root) : root_((fs::weakly_canonical(root) / "").native()) {
  std::error_code error;
  const auto options = fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator it(root / "sources", options, error), end; it != end;
       it.increment(error)) {
    const fs::path& path = it->path();
    if (!IsYaml(path.native()) || !it->is_regular_file(error)) continue;
    try {
      CheckTextSize(path, fs::file_size(path));
      const YamlNode yaml = ParseYaml({path, DecodeSource(ReadFile(path), path)});
      for (const YamlNode& entry : yaml.Entries()) {
        if (entry.key != "path") continue;
        const sources::Pattern pattern(Trim(entry.Text()));
        if (pattern.IsInS3()) continue;
        const fs::path folder = fs::path(root_) / pattern.folder();
        const std::string written = (folder.lexically_normal() / "").native();
        const std::string real = (fs::weakly_canonical(folder, error) / "").native();
        entries_.push_back({written, pattern});
        if (!error && real != written) entries_.push_back({real, pattern});
      }
    } catch (const Error& problem) {
      LogDebug(problem.Headline());
    }
  }
}

bool SourceFiles::Has(const std::string& path) const {
  if (entries_.empty() || DefinesProject(path)) return false;
  // These belong to a SQLite file.
  for (const std::string_view ending : {"-wal", "-shm", "-journal"}) {
    if (path.ends_with(ending) && Has(path.substr(0, path.size() - ending.size()))) return true;
  }
  const std::string whole = root_ + path;
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return whole.starts_with(entry.folder) &&
           entry.pattern.Covers(std::string_view(whole).substr(entry.folder.size()));
  });
}

bool SourceFiles::LieBelow(const std::string& folder) const {
  return std::ranges::any_of(
      entries_, [&](const Entry& entry) { return entry.folder.starts_with(root_ + folder + "/"); });
}

}  // namespace lakana::project
