#include "fuzz/targets.h"

#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "base/files.h"

namespace lakana::fuzz {

std::vector<Target> AllTargets() {
  std::vector<Target> all;
  for (const auto group : {StoredFileTargets, ProjectFileTargets, MessageTargets, SqlPortTargets})
    std::ranges::copy(group(), std::back_inserter(all));
  return all;
}

bool Feed(const Target& target, std::string_view input) {
  try {
    return target.take(input);
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInternal) throw;
    Require(!error.message.empty() && !error.Render().empty(), "a refusal says why");
    return false;
  }
}

void Require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it isn't so that ") + property);
}

const fs::path& Scratch() {
  static const TempDir kFolder(fs::temp_directory_path(), "lakana-fuzz-");
  return kFolder.path();
}

}  // namespace lakana::fuzz
