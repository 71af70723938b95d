// A project on its way to a server: the files that a deploy takes, as a tar of its folder.
#pragma once

#include <filesystem>

#include "project/tree.h"

namespace lakana::project {

// Adds what only the sender can know: the problems of files that stay behind, and the commit.
void PackProject(const std::filesystem::path& root, int fd, const Cancellation& cancel);

// Takes that into the tree of an unpacked upload, which may also be anyone's plain tar.
void TakeSendersNotes(Tree& tree);

}  // namespace lakana::project
