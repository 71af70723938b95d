#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/environments.h"
#include "cli/checkout.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/views/deploy_view.h"
#include "project/files/checkout.h"

namespace lakana::cli {
namespace {

constexpr size_t kShortCommit = 8;

// Returns text such as ` from commit 3fa1c2d4`, or "" if the deploy has no commit.
std::string FromCommit(const api::DeployFacts& deploy) {
  return deploy.commit.empty() ? "" : " from commit " + deploy.commit.substr(0, kShortCommit);
}

Reply<api::NewDeploy> DeployOwnFiles(Session& session) {
  const project::Checkout checkout(
      session.ProjectRoot(),
      {session.Environment(), Member<std::string>(session.arguments(), "ref"),
       session.Has("working_tree")},
      session.interrupt());
  if (checkout.is_uncommitted())
    Say("warning: git has no commit of the project, so the deploy takes the working tree");
  if (session.Has("dry_run")) session.LeaveNoInstance();
  return session.Call(api::kDeploysCreate, {}, checkout.path());
}

int Deploy(Session& session) {
  if (session.Has("repo") && session.Has("working_tree"))
    throw Error(ErrorKind::kUsage, "give either a repository or `--working-tree`");
  const auto result =
      session.Has("repo") ? session.Call(api::kDeploysCreateFromRepo) : DeployOwnFiles(session);
  return session.Finish(result, [&] {
    SayWarnings(result.warnings);
    SayUnchecked(result.unchecked);
    const api::DeployFacts& facts = result.facts;
    const std::string version = result.version ? " version " + CountCell(result.version) : "";
    const std::string what = facts.project + version + FromCommit(facts);
    Print(result.created
              ? fmt::format("{} {} to {}: {}\n{}",
                            session.Has("dry_run") ? "Would deploy" : "Deployed", what,
                            facts.environment, CountChanges(facts.changes),
                            ListChanges(facts.changes))
              : fmt::format("Nothing changed: {} is deployed to {}\n", what, facts.environment));
  });
}

int Rollback(Session& session) {
  const auto result = session.Call(
      api::kDeploysRollback, {.project = session.ProjectName(), .origin = ProjectOrigin(session)});
  return session.Finish(result, [&] {
    Print(fmt::format("Rolled {} back to version {}: {}\n{}", result.facts.project,
                      CountCell(result.version), CountChanges(result.facts.changes),
                      ListChanges(result.facts.changes)));
    Say("Tables change at the next `lakana run`.");
  });
}

int Undeploy(Session& session) {
  const api::UndeployRequest request{session.ProjectName(), ProjectOrigin(session)};
  session.Confirm(fmt::format("Remove the deployment of {}? Its tables stay.", request.project));
  const auto result = session.Call(api::kDeploysUndeploy, request);
  return session.Finish(result, [&] {
    Print(fmt::format("Undeployed {} from {}; its tables stay\n", result.facts.project,
                      result.facts.environment));
  });
}

int PurgeDeploy(Session& session) {
  const api::PurgeDeployRequest request{session.ProjectName(), session.arguments()["version"],
                                        ProjectOrigin(session)};
  session.Confirm(fmt::format("Delete the stored files of {} version {} for good?", request.project,
                              CountCell(request.version)));
  const auto result = session.Call(api::kDeploysPurge, request);
  return session.Finish(result, [&] {
    Print(fmt::format("Purged {} version {} from {}: deleted {}\n", result.project,
                      CountCell(result.version), result.environment,
                      Count(std::ssize(result.deleted), "file")));
    for (const auto& [path, holder] : result.kept) {
      Say(fmt::format("warning: {} is still stored, since {} has it too", path,
                      holder ? fmt::format("{} version {} in {}", holder->project,
                                           CountCell(holder->version), holder->environment)
                             : "another version"));
    }
  });
}

int ListDeploys(Session& session) {
  const auto deploys = session.Call(api::kDeploysList, {session.ProjectName()});
  return session.Finish(deploys, [&] {
    const bool has_commits = std::ranges::any_of(
        deploys, [](const api::Deploy& deploy) { return !deploy.facts.commit.empty(); });
    std::vector<std::string> header = {"version", "current", "created (UTC)", "by", "changes"};
    if (has_commits) header.insert(header.end() - 1, "commit");
    TextTable table(header, {0});
    for (const api::Deploy& deploy : deploys) {
      std::vector<std::string> row = {CountCell(deploy.version), deploy.current ? "yes" : "",
                                      TimeCell(deploy.facts.created_at), deploy.facts.created_by};
      if (has_commits) row.push_back(deploy.facts.commit.substr(0, kShortCommit));
      row.push_back(CountChanges(deploy.facts.changes) + (deploy.purged ? " (purged)" : ""));
      table.Add(std::move(row));
    }
    Print(table.Render());
  });
}

int ShowDeploy(Session& session) {
  const auto result = session.Call(api::kDeploysGet, {session.ProjectName()});
  return session.Finish(result, [&] {
    TextTable table({"asset", "kind", "materialize", "inputs"});
    for (const api::DeployedAsset& asset : result.assets) {
      table.Add({asset.name, asset.kind, asset.runnable ? asset.materialize : "(broken)",
                 Join(asset.inputs, ", ")});
    }
    const api::DeployFacts& facts = result.deploy.facts;
    Print(fmt::format("{} version {}{}, made {} UTC by {}{}: {}\n{}\n{}", facts.project,
                      CountCell(result.deploy.version), result.deploy.current ? " (current)" : "",
                      TimeCell(facts.created_at), facts.created_by, FromCommit(facts),
                      CountChanges(facts.changes), ListChanges(facts.changes), table.Render()));
  });
}

int ListDeployments(Session& session) {
  const auto deployments = session.Call(api::kDeploymentsList);
  return session.Finish(deployments, [&] {
    TextTable table({"project", "version", "runs as"}, {1});
    for (const api::Deployment& item : deployments) {
      table.Add({item.project, CountCell(item.version),
                 item.run_as.empty() ? "(its caller)" : item.run_as});
    }
    Print(table.Render());
  });
}

int SetRunAs(Session& session) {
  const auto result = session.Call(api::kDeploymentsSetRunAs, {.project = session.ProjectName(),
                                                               .origin = ProjectOrigin(session)});
  return session.Finish(result, [&] {
    Print(fmt::format("In {}, {} runs as {}\n", result.environment, result.project,
                      result.run_as.empty() ? "its caller" : result.run_as));
  });
}

}  // namespace

std::vector<Command> DeployCommands() {
  Option version = Required("VERSION", "The version");
  version.type = Option::Type::kInteger;
  return {
      {"deploy",
       "Check the project, and store it as a new version",
       "lakana deploy --env prod --ref v1.4",
       {Optional("REPO", "A registered repository, for a worker to fetch (default: this project)"),
        Value("--ref", "REF",
              "A branch, a tag or a commit (default: HEAD; for dev, the working tree)"),
        Flag("--working-tree", "Deploy the files as they are, even if uncommitted"),
        Flag("--dry-run", "Say what would be deployed, and deploy nothing"),
        Flag("--take-over", "Replace the project of this name, though it came from elsewhere")},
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
      {"deploys", "See and purge the project's versions", "lakana deploys list"},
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
      {"deploys purge",
       "Delete the stored files of a version that is no longer deployed",
       "lakana deploys purge 3 --yes",
       {version, ProjectOption(), Yes()},
       PurgeDeploy},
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
