// Which files of the project a command sends to the instance.
#pragma once

#include "cli/command.h"
#include "cli/session.h"
#include "project/files/checkout.h"

namespace lakana::cli {

// Chooses the files for `run`, `runs resume` and `plan`: the working tree in `dev` and in clones,
// and elsewhere what `deploy` would use. Call it after Session::ReadSourcesFromProject.
project::Checkout CheckoutToRun(Session& session);

// The option `--working-tree` of `run`, `runs resume` and `plan`.
Option WorkingTreeOption();

// Returns the options that select assets, and then `more`.
std::vector<Option> SelectionOptions(std::vector<Option> more);
// Joins the patterns of those options under the key `select`, and makes each path of a file or a
// folder start at the project's root.
void GatherSelection(Session& session);

// Says where this folder's project came from, for a command that changes a deployment without
// sending files. The instance can then tell whether it is another project of the same name.
// Returns nothing with `--project`.
std::vector<std::string> ProjectOrigin(Session& session);

}  // namespace lakana::cli
