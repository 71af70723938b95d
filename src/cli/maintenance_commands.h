// `table maintain` and `table restore`, and the maintenance that follows an embedded run.
#pragma once

#include "cli/command.h"

namespace lakana::cli {

Command MaintainCommand();
Command RestoreCommand();

// Never fails: the command's own work is done.
void MaintainAfterRun(Session& session);

}  // namespace lakana::cli
