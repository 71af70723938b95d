// The git commit that a tree's files are.
#pragma once

#include <string>

#include "project/tree.h"

namespace lakana::project {

// The one that its notes name. For a working tree, the SHA of HEAD, if that holds each of its files
// byte for byte, and nothing that is now missing. Else empty, as it is without git or a repository.
// Runs no hook and no filter.
std::string FindCommit(const Tree& tree, const Cancellation& cancel);

}  // namespace lakana::project
