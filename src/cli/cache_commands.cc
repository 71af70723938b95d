#include <fmt/format.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"
#include "python/uv_cache.h"
#include "python/venv.h"

namespace lakana::cli {
namespace {

int CleanCache(Session& session) {
  const int64_t bytes =
      python::CleanUvCache([] { Say("Waiting for a venv's build to end."); }, session.interrupt());
  const int64_t venvs = python::RemoveIdleVenvs(session.settings());
  return session.Finish({{"download_bytes", bytes}, {"venvs", venvs}}, [&] {
    Say(fmt::format("Deleted {} of downloads and {}.", Count(bytes, "byte"), Count(venvs, "venv")));
  });
}

}  // namespace

std::vector<Command> CacheCommands() {
  return {
      {"cache", "Manage this machine's cache for Python assets", "lakana cache clean"},
      {"cache clean",
       "Delete uv's downloads, and the venvs that no task is using",
       "lakana cache clean",
       {},
       CleanCache},
  };
}

}  // namespace lakana::cli
