// The programs that Python assets need: an interpreter, uv, and our own Python modules.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/cancel.h"
#include "platform/subprocess.h"

namespace lakana::python {

struct Interpreter {
  std::filesystem::path path;  // The real program: no shim, no link, no venv.
  std::string version;         // `3.11.2`
  std::string build;           // Differs between interpreters that can't share a venv.
};

// The first Python from 3.10 up, beside this program or on PATH. Looked for once in a process.
const Interpreter& FindPython(const Cancellation& cancel);

std::filesystem::path FindUv();

// The address of uv's default index. Asked once in a process.
const std::string& PublicIndex(const Cancellation& cancel);
// Returns that address if some process has cached it. It starts no uv, and writes nothing.
std::optional<std::string> CachedPublicIndex();

// The command that calls `main` in `sdk/lakana_worker/<module>.py`; its arguments may be appended.
// `standard_library_only` starts faster, and hides the interpreter's packages.
std::vector<std::string> WorkerCommand(const std::filesystem::path& python,
                                       const std::string& module, bool standard_library_only);

// Returns the command that runs a worker module with a venv's Python, and with the variables that
// every task has. `command` holds the module's arguments and any extra variables.
Command InVenv(const std::filesystem::path& venv, const std::string& module, Command command);

}  // namespace lakana::python
