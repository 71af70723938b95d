#include <fcntl.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/formats/shell_word.h"
#include "base/text.h"
#include "cli/checkout.h"
#include "cli/command.h"
#include "cli/commands/change_commands.h"
#include "cli/new_project.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/views/deploy_view.h"
#include "lsp/language_server.h"
#include "python/dependencies/lock.h"
#include "storage/own_places.h"

namespace lakana::cli {
namespace {

constexpr const char* kFirstAsset = "such as assets/silver/orders.sql with a SELECT in it";

void LockSample(Session& session, const fs::path& root) {
  try {
    python::LockProject(root, false, session.settings(), session.interrupt());
  } catch (Error& error) {
    error.message =
        "the project was made, but its Python asset's dependencies couldn't be locked: " +
        error.message;
    error.hint += fmt::format("{}run `lakana lock` in it", error.hint.empty() ? "" : "; then ");
    throw;
  }
}

int Init(Session& session) {
  const std::string folder = session.Has("dir") ? session.Text("dir") : ".";
  if (fs::exists(fs::path(folder) / "lakana.yaml")) {
    throw Error(ErrorKind::kConflict, fmt::format("{} is already a project", folder),
                "give `lakana init` a new folder's name");
  }
  storage::RefuseOwnPlace(folder);
  const bool is_empty = session.Has("empty");
  const std::vector<std::string> files =
      WriteProject(folder, is_empty ? EmptyProject(folder) : SampleProject(folder));
  const fs::path root = fs::canonical(folder);
  if (!is_empty) LockSample(session, root);
  return session.Finish({{"path", root.string()}, {"files", files}}, [&] {
    if (is_empty) {
      Say(fmt::format("Made an empty project in {}.\nAdd an asset, {}, and then run `lakana run`.",
                      folder == "." ? "this folder" : folder, kFirstAsset));
      return;
    }
    const std::string quoted = ShellWord(folder.starts_with('-') ? "./" + folder : folder);
    Say(
        fmt::format("Made a sample project in {}. Next:\n\n{}  lakana run\n  lakana sql \"FROM "
                    "gold.station_ranking\"",
                    root.string(), folder == "." ? "" : "  cd " + quoted + "\n"));
  });
}

int Lock(Session& session) {
  const fs::path root = session.ProjectRoot();
  python::LockProject(root, session.Has("upgrade"), session.settings(), session.interrupt());
  return session.Finish({{"lock", (root / "uv.lock").string()}},
                        [] { Say("Locked. Commit pyproject.toml, uv.lock and wheelhouse/."); });
}

int Validate(Session& session) {
  session.LeaveNoInstance();
  session.ReadSourcesFromProject();
  const auto result = session.Call(api::kDeploysValidate, {}, session.ProjectRoot());
  return session.Finish(result, [&] {
    SayWarnings(result.warnings);
    SayUnchecked(result.unchecked);
    Say(fmt::format("{} is valid: {}", result.project, Count(std::ssize(result.assets), "asset")));
    if (result.assets.empty()) Say(fmt::format("  hint: add one, {}", kFirstAsset));
  });
}

int ServeEditor(Session& session) {
  if (session.Has("as")) throw Error(ErrorKind::kUsage, "`lakana lsp` takes no `--as`");
  lsp::Options options{session.settings(), session.Environment()};
  if (const server::Remote* remote = session.Remote()) options.remote = *remote;
  if (const auto folder = EnvironmentVariable("LAKANA_DATA_DIR"))
    options.data_folder = fs::absolute(*folder);
  // Whatever else is printed from here on goes to standard error.
  const Fd protocol(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  return lsp::Serve(STDIN_FILENO, protocol.get(), options, session.interrupt());
}

}  // namespace

std::vector<Command> ProjectCommands() {
  return {
      {"init",
       "Make a new project, with sample assets",
       "lakana init analytics",
       {Optional("DIR", "Its folder (default: this one)"),
        Flag("--empty", "Write only lakana.yaml, .gitignore and AGENTS.md")},
       Init},
      {"lock",
       "Lock the dependencies of the project's Python assets",
       "lakana lock",
       {Flag("--upgrade", "Move locked packages to their newest versions")},
       Lock},
      {"validate",
       "Check the project as a deploy would, and change nothing",
       "lakana validate --strict",
       {Flag("--strict", "Fail on every warning, and on whatever can't be checked")},
       Validate},
      {"plan",
       "Show what a deploy would change and break, and which assets are stale",
       "lakana plan --env prod",
       {WorkingTreeOption(),
        Value("--format", "text|markdown", "Markdown suits a comment on a pull request")},
       PlanChange},
      {"lsp",
       "Serve an editor with diagnostics, completion and navigation",
       "lakana lsp",
       {Flag("--stdio",
             "Use standard input and output, as it always does; some editors pass this")},
       ServeEditor},
  };
}

}  // namespace lakana::cli
