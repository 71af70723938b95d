// The instance, and this machine's cache.
#include <fmt/format.h>

#include "api/messages/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/views/verification.h"
#include "python/attempts.h"
#include "python/cache_folder.h"
#include "python/dependencies/uv_cache.h"
#include "python/dependencies/venv.h"

namespace lakana::cli {
namespace {

int Status(Session& session) {
  auto status = session.Call(api::kInstanceStatus);
  const server::Remote* remote = session.Remote();
  status.raw.body["url"] = remote != nullptr ? Json(remote->url) : Json();
  Reply<std::vector<api::Verification>> verified;
  if (session.arguments().value("verify", false)) {
    verified = VerifyEnvironments(session);
    status.raw.body["verified"] = verified.raw.body;
  }
  session.Finish(status, [&] {
    if (remote != nullptr) Print(fmt::format("server         {}\n", remote->url));
    if (!status.sql_url.empty()) Print("SQL port       " + status.sql_url + "\n");
    Print(fmt::format(
        "instance       {} ({})\nfolder         {}\nversion        {}\nPython assets  {}\n",
        status.id, status.kind, status.folder.empty() ? "(shown to admins)" : status.folder,
        status.version, status.python_assets.summary));
    std::vector<std::string> workers;
    for (const auto& [state, count] : status.workers) {
      if (count > 0) workers.push_back(fmt::format("{} {}", CountCell(count), state));
    }
    if (workers.empty() && remote != nullptr) workers.emplace_back("none, so runs wait");
    if (!workers.empty()) Print(fmt::format("workers        {}\n", Join(workers, ", ")));
    ShowVerification(verified);
  });
  if (auto error = VerificationError(verified)) throw std::move(*error);
  return 0;
}

// The cache belongs to this machine and not to an instance, so there is no operation to call.
int CleanCache(Session& session) {
  const int64_t bytes =
      python::CleanUvCache([] { Say("Waiting for a venv's build to end."); }, session.interrupt());
  const int64_t venvs = python::RemoveIdleVenvs(session.settings());
  // A folder that is younger than this may not have been locked yet.
  python::AttemptSweeper(python::CacheFolder("attempts"), std::chrono::seconds(10)).Sweep();
  return session.Finish({{"download_bytes", bytes}, {"venvs", venvs}}, [&] {
    Say(fmt::format("Deleted {} of downloads and {}.", Count(bytes, "byte"), Count(venvs, "venv")));
  });
}

}  // namespace

std::vector<Command> InstanceCommands() {
  return {
      {"status",
       "Show the instance, and whether Python assets can run",
       "lakana status",
       {Flag("--verify", "Also read every file of each table and artifact, and report damage")},
       Status},
      {"cache", "Manage this machine's cache for Python assets", "lakana cache clean"},
      {"cache clean",
       "Delete uv's downloads, the venvs that no task is using, and what killed tasks left",
       "lakana cache clean",
       {},
       CleanCache},
  };
}

}  // namespace lakana::cli
