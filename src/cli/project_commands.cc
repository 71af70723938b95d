#include <fmt/format.h>

#include "base/install.h"
#include "base/text.h"
#include "cli/change_commands.h"
#include "cli/command.h"
#include "cli/deploy_view.h"
#include "cli/output.h"
#include "cli/session.h"
#include "project/checkout.h"
#include "python/lock.h"

namespace lakana::cli {
namespace {

constexpr size_t kShortCommit = 8;

// Copies the sample, and returns its files. Overwrites nothing.
std::vector<std::string> CopySample(const fs::path& root) {
  const fs::path sample = OwnFiles() / "sample";
  std::vector<std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(sample)) {
    const std::string path = entry.path().lexically_relative(sample);
    if (!entry.is_regular_file() || path.find("__pycache__") != std::string::npos) continue;
    if (!fs::exists(fs::symlink_status(root / path))) {
      files.push_back(path);
    } else if (path != "README.md") {
      throw Error(ErrorKind::kConflict, (root / path).string() + " already exists",
                  "give `lakana init` a new folder's name");
    }
  }
  std::ranges::sort(files);
  for (const std::string& path : files) {
    fs::create_directories((root / path).parent_path());
    WriteFile(root / path, ReadFile(sample / path));
  }
  return files;
}

int Init(Session& session) {
  const std::string folder = session.Has("dir") ? session.Text("dir") : ".";
  if (fs::exists(fs::path(folder) / "lakana.yaml")) {
    throw Error(ErrorKind::kConflict, fmt::format("{} is already a project", folder),
                "give `lakana init` a new folder's name");
  }
  const std::vector<std::string> files = CopySample(folder);
  const fs::path root = fs::canonical(folder);
  try {
    python::LockProject(root, false, session.settings(), session.interrupt());
  } catch (Error& error) {
    error.message =
        "the project was made, but its Python asset's dependencies couldn't be locked: " +
        error.message;
    error.hint += fmt::format("{}run `lakana lock` in it", error.hint.empty() ? "" : "; then ");
    throw;
  }
  return session.Finish({{"path", root.string()}, {"files", files}}, [&] {
    const bool plain = folder.find_first_of(" '\"\\$&;()*?[]<>|`#~!{}") == std::string::npos;
    const std::string quoted = plain ? folder : "'" + ReplaceAll(folder, "'", "'\\''") + "'";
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
  const Json result = session.Call("deploys.validate", Json::object(), session.ProjectRoot()).body;
  return session.Finish(result, [&] {
    SayWarnings(result["warnings"]);
    SayUnchecked(result["unchecked"]);
    Say(fmt::format("{} is valid: {}", Cell(result["project"]),
                    Count(std::ssize(result["assets"]), "asset")));
  });
}

// ` from commit 3fa1c2d4`, if it has one.
std::string FromCommit(const Json& deploy) {
  const std::string commit = Member<std::string>(deploy, "commit").value_or("");
  return commit.empty() ? "" : " from commit " + commit.substr(0, kShortCommit);
}

Json DeployOwnFiles(Session& session) {
  const project::Checkout checkout(
      session.ProjectRoot(),
      {session.Has("env") ? session.Text("env") : std::string(catalog::kDefaultEnvironment),
       Member<std::string>(session.arguments(), "ref"), session.Has("working_tree")},
      session.interrupt());
  if (checkout.is_uncommitted())
    Say("warning: git has no commit of the project, so the deploy takes the working tree");
  if (session.Has("dry_run")) session.LeaveNoInstance();
  return session.Call("deploys.create", Json::object(), checkout.path()).body;
}

int Deploy(Session& session) {
  if (session.Has("repo") && session.Has("working_tree"))
    throw Error(ErrorKind::kUsage, "give either a repository or `--working-tree`");
  const Json result =
      session.Has("repo") ? session.Call("deploys.create_from_repo").body : DeployOwnFiles(session);
  return session.Finish(result, [&] {
    SayWarnings(result["warnings"]);
    SayUnchecked(result["unchecked"]);
    const std::string version =
        result["version"].is_null() ? "" : " version " + Cell(result["version"]);
    const std::string what = Cell(result["project"]) + version + FromCommit(result);
    Print(result["created"] == true
              ? fmt::format("{} {} to {}: {}\n{}",
                            session.Has("dry_run") ? "Would deploy" : "Deployed", what,
                            Cell(result["environment"]), CountChanges(result), ListChanges(result))
              : fmt::format("Nothing changed: {} is deployed to {}\n", what,
                            Cell(result["environment"])));
  });
}

int Rollback(Session& session) {
  const Json result = session.Call("deploys.rollback", {{"project", session.ProjectName()}}).body;
  return session.Finish(result, [&] {
    Print(fmt::format("Rolled {} back to version {}: {}\n{}", Cell(result["project"]),
                      Cell(result["version"]), CountChanges(result), ListChanges(result)));
    Say("Tables change at the next `lakana run`.");
  });
}

int Undeploy(Session& session) {
  const Json project = {{"project", session.ProjectName()}};
  session.Confirm(
      fmt::format("Remove the deployment of {}? Its tables stay.", session.ProjectName()));
  const Json result = session.Call("deploys.undeploy", project).body;
  return session.Finish(result, [&] {
    Print(fmt::format("Undeployed {} from {}; its tables stay\n", Cell(result["project"]),
                      Cell(result["environment"])));
  });
}

int ListDeploys(Session& session) {
  const Json result = session.Call("deploys.list", {{"project", session.ProjectName()}}).body;
  return session.Finish(result, [&] {
    const bool has_commits =
        std::ranges::any_of(result, [](const Json& deploy) { return !FromCommit(deploy).empty(); });
    std::vector<std::string> header = {"version", "current", "created (UTC)", "by", "changes"};
    if (has_commits) header.insert(header.end() - 1, "commit");
    TextTable table(header, {0});
    for (const Json& deploy : result) {
      std::vector<std::string> row = {Cell(deploy["version"]),
                                      deploy["current"] == true ? "yes" : "",
                                      TimeCell(deploy["created_at"]), Cell(deploy["created_by"])};
      if (has_commits) row.push_back(Cell(deploy["commit"]).substr(0, kShortCommit));
      row.push_back(CountChanges(deploy));
      table.Add(std::move(row));
    }
    Print(table.Render());
  });
}

int ShowDeploy(Session& session) {
  const Json result = session.Call("deploys.get", {{"project", session.ProjectName()}}).body;
  return session.Finish(result, [&] {
    TextTable table({"asset", "kind", "materialize", "inputs"});
    for (const Json& asset : result["assets"]) {
      table.Add({Cell(asset["name"]), Cell(asset["kind"]),
                 asset["runnable"] == true ? Cell(asset["materialize"]) : "(broken)",
                 Cell(asset["inputs"])});
    }
    Print(fmt::format("{} version {}{}, made {} UTC by {}{}: {}\n{}\n{}", Cell(result["project"]),
                      Cell(result["version"]), result["current"] == true ? " (current)" : "",
                      TimeCell(result["created_at"]), Cell(result["created_by"]),
                      FromCommit(result), CountChanges(result), ListChanges(result),
                      table.Render()));
  });
}

int ListDeployments(Session& session) {
  const Json result = session.Call("deployments.list").body;
  return session.Finish(result, [&] {
    TextTable table({"project", "version", "runs as"}, {1});
    for (const Json& item : result) {
      table.Add({Cell(item["project"]), Cell(item["version"]),
                 item["run_as"].is_null() ? "(its caller)" : Cell(item["run_as"])});
    }
    Print(table.Render());
  });
}

int SetRunAs(Session& session) {
  const Json result =
      session.Call("deployments.set_run_as", {{"project", session.ProjectName()}}).body;
  return session.Finish(result, [&] {
    Print(fmt::format("In {}, {} runs as {}\n", Cell(result["environment"]),
                      Cell(result["project"]),
                      result["run_as"].is_null() ? "its caller" : Cell(result["run_as"])));
  });
}

}  // namespace

std::vector<Command> ProjectCommands() {
  return {
      {"init",
       "Make a sample project",
       "lakana init analytics",
       {Optional("DIR", "Its folder (default: this one)")},
       Init},
      {"lock",
       "Lock the dependencies of the project's Python assets",
       "lakana lock",
       {Flag("--upgrade", "Move locked packages to their newest versions")},
       Lock},
      {"validate",
       "Check the project as a deploy would, and change nothing",
       "lakana validate",
       {},
       Validate},
      {"plan",
       "Show what a deploy would change and break, and which assets are stale",
       "lakana plan --env prod",
       {},
       PlanChange},
      {"deploy",
       "Check the project, and store it as a new version",
       "lakana deploy --env prod --ref v1.4",
       {Optional("REPO", "A registered repository, for a worker to fetch (default: this project)"),
        Value("--ref", "REF",
              "A branch, a tag or a commit (default: HEAD; for dev, the working tree)"),
        Flag("--working-tree", "Take the files as they are, committed or not"),
        Flag("--dry-run", "Say what would be deployed, and deploy nothing")},
       Deploy},
      {"rollback",
       "Return to an earlier version",
       "lakana rollback 3",
       {Optional("VERSION", "The version (default: the one that the current replaced)",
                 Option::Type::kInteger),
        ProjectOption()},
       Rollback},
      {"undeploy",
       "Remove the deployment, and keep the tables",
       "lakana undeploy --yes",
       {ProjectOption(), Yes()},
       Undeploy},
      {"deploys", "See the project's versions", "lakana deploys list"},
      {"deploys list",
       "List the versions, newest first",
       "lakana deploys list",
       {ProjectOption()},
       ListDeploys},
      {"deploys show",
       "Show a version's assets and changes",
       "lakana deploys show 3",
       {Optional("VERSION", "The version (default: the current)", Option::Type::kInteger),
        ProjectOption()},
       ShowDeploy},
      {"deployments", "See what is deployed, and set whom it runs as", "lakana deployments list"},
      {"deployments list",
       "List an environment's projects",
       "lakana deployments list --env prod",
       {},
       ListDeployments},
      {"deployments set-run-as",
       "Let the project's runs act as a service account",
       "lakana deployments set-run-as --env prod --principal etl",
       {Value("--principal", "NAME", "The service account"),
        Flag("--clear", "Let runs act as their callers again"), ProjectOption()},
       SetRunAs},
  };
}

}  // namespace lakana::cli
