// The Language Server Protocol. It has one thread, which takes every message that is waiting before
// it compiles, so a burst of edits costs one compilation. An answer always follows the diagnostics
// of the edits before it.
#pragma once

#include "base/cancel.h"
#include "lsp/options.h"

namespace lakana::lsp {

// Serves one editor until it leaves. Returns the exit code, which is 1 if it didn't send
// `shutdown`.
int Serve(int input, int output, const Options& options, const Cancellation& cancel);

}  // namespace lakana::lsp
