// The git commit that a working tree stands at.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/cancel.h"

namespace lakana::project {

// The SHA of HEAD, if it holds each of `files` byte for byte, and nothing under `root` that is now
// missing. Else empty, as it is without git or a repository. Runs no hook and no filter.
std::string FindCommit(const std::filesystem::path& root, const std::vector<std::string>& files,
                       const Cancellation& cancel);

}  // namespace lakana::project
