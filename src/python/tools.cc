#include "python/tools.h"

#include <unistd.h>

#include <optional>

#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/text.h"
#include "platform/install.h"
#include "platform/subprocess.h"
#include "python/cache_folder.h"

namespace lakana::python {
namespace {

constexpr const char* kDescribeInterpreter = R"(
import os, sys
assert sys.version_info >= (3, 10)
sys.stdout.buffer.write(os.fsencode(os.path.realpath(sys._base_executable)))
print("\n%d.%d.%d" % sys.version_info[:3])
print(sys.implementation.cache_tag, sys.abiflags, sys.platform, os.uname().machine, end="")
)";

Interpreter SearchForPython(const Cancellation& cancel) {
  std::vector<fs::path> folders = ProgramFolders();
  folders.insert(folders.begin(), ProgramPath().parent_path());
  for (const char* name : {"python3", "python"}) {
    for (const fs::path& folder : folders) {
      if (!IsProgram(folder / name)) continue;
      const Captured probe =
          Capture({{folder / name, "-I", "-S", "-c", kDescribeInterpreter}}, "", cancel);
      const std::vector<std::string> lines = Split(probe.out, '\n');
      if (probe.status == 0 && lines.size() == 3) return {lines[0], lines[1], lines[2]};
    }
  }
  throw Error(ErrorKind::kFailed, "Python assets need Python 3.10 or newer, and PATH has none",
              "install it, and put its `python3` on PATH");
}

std::string AskForPublicIndex(const Cancellation& cancel) {
  // uv runs with an empty environment, so that no UV_* variable changes the answer.
  const Captured answer =
      Capture({{FindUv(), "pip", "compile", "-", "--emit-index-url", "--no-header", "--offline",
                "--no-config", "--no-cache", "--python", FindPython(cancel).path},
               {{{"TMPDIR", fs::temp_directory_path()}}},
               "/"},
              "", cancel);
  constexpr std::string_view kFlag = "--index-url ";
  for (const std::string& line : Split(answer.out, '\n')) {
    if (line.starts_with(kFlag)) return line.substr(kFlag.size());
  }
  throw Error(ErrorKind::kFailed,
              fmt::format("uv didn't name the public package index: {}", Trim(answer.err)));
}

constexpr const char* kIndexNote = "public-index";

// The first line of the note, which says which uv gave the answer.
std::string KeyOfUv() {
  const fs::path uv = FindUv();
  return fmt::format("{} {} {}\n", uv.native(), fs::file_size(uv),
                     fs::last_write_time(uv).time_since_epoch().count());
}

// Asking uv takes a tenth of a second, so the answer is cached for this uv binary, if there is a
// cache.
std::string RecallPublicIndex(const Cancellation& cancel) {
  if (auto cached = CachedPublicIndex()) return std::move(*cached);
  const std::string key = KeyOfUv();
  std::string index = AskForPublicIndex(cancel);
  const std::optional<fs::path> cache = CacheRoot();
  if (std::error_code error; !cache || !fs::is_directory(*cache, error)) return index;
  try {
    const TempDir folder(*cache);
    WriteFile(folder.path() / "note", key + index);
    MoveFile(folder.path() / "note", *cache / kIndexNote);
  } catch (const Error& error) {
    LogDebug("the public index's address isn't kept: " + error.message);
  }
  return index;
}

}  // namespace

const Interpreter& FindPython(const Cancellation& cancel) {
  static const Interpreter kPython = SearchForPython(cancel);
  return kPython;
}

fs::path FindUv() {
  for (const fs::path& folder : {ProgramPath().parent_path(), OwnFiles()}) {
    if (IsProgram(folder / "uv")) return folder / "uv";
  }
  if (std::optional<fs::path> found = FindOnPath("uv")) return *found;
  throw Error(ErrorKind::kFailed, "Python assets need uv, and PATH has none",
              "install it, for example with `pip install uv`");
}

std::optional<std::string> CachedPublicIndex() {
  const std::optional<fs::path> cache = CacheRoot();
  if (!cache || ::access((*cache / kIndexNote).c_str(), R_OK) != 0) return std::nullopt;
  const std::string key = KeyOfUv();
  const std::string text = ReadFile(*cache / kIndexNote);
  if (text.size() <= key.size() || !text.starts_with(key)) return std::nullopt;
  return text.substr(key.size());
}

const std::string& PublicIndex(const Cancellation& cancel) {
  static const std::string kIndex = RecallPublicIndex(cancel);
  return kIndex;
}

std::vector<std::string> WorkerCommand(const fs::path& python, const std::string& module,
                                       bool standard_library_only) {
  return {python, standard_library_only ? "-IBS" : "-IBu", "-Xutf8",
          OwnFiles() / "sdk/lakana_worker/__main__.py", module};
}

Command InVenv(const fs::path& venv, const std::string& module, Command command) {
  const std::vector<std::string> start = WorkerCommand(venv / "bin/python", module, false);
  command.arguments.insert(command.arguments.begin(), start.begin(), start.end());
  if (!command.environment) command.environment.emplace();
  command.environment->insert(
      {{"PATH", fmt::format("{}:{}", (venv / "bin").string(),
                            EnvironmentVariable("PATH").value_or("/usr/bin:/bin"))},
       {"PYTHONUNBUFFERED", "1"},
       {"PYTHONDONTWRITEBYTECODE", "1"}});
  return command;
}

}  // namespace lakana::python
