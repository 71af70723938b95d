// What a deploy of the working tree, and a stale run after it, would do. Nothing is changed.
#include <fmt/format.h>

#include <algorithm>

#include "access/audit.h"
#include "access/principals.h"
#include "api/messages/changes.h"
#include "api/resources/policy_exits.h"
#include "api/resources/resources.h"
#include "base/formats/shell_word.h"
#include "catalog/names.h"
#include "deploy/type_checks.h"
#include "project/refusal.h"

namespace lakana::api {
namespace {

// A protected environment may have no run principal yet. A run refuses that, but a plan doesn't.
access::Caller PrincipalOf(const Call& call, const records::Deployment& deployment) {
  access::Caller principal = call.caller;
  if (deployment.run_as.empty()) return principal;
  call.database.Read([&](db::Transaction& tx) {
    const access::Principal bound = access::GetPrincipal(tx, call.caller, deployment.run_as);
    principal = {bound.id, bound.name};
  });
  return principal;
}

// Adds the stale assets, and what rebuilding them does to columns.
void AddRebuilds(const Call& call, const deploy::Candidate& candidate, Plan& plan) {
  const project::Manifest& manifest = candidate.compilation.manifest;
  const auto reasons = tasks::FindStale(call, PrincipalOf(call, candidate.deployment), manifest,
                                        std::vector(manifest.assets.size(), true));
  std::vector<bool> stale;
  for (size_t i = 0; i < reasons.size(); ++i) {
    stale.push_back(!reasons[i].empty());
    if (stale.back()) plan.stale.push_back({manifest.assets[i].name, reasons[i]});
  }
  const lineage::ColumnImpact impact = lineage::FindColumnImpact(call, candidate, stale);
  for (const auto& [table, column, before, after] : impact.changes)
    plan.columns.push_back({table, query::DescribeChange(column, before, after)});
  plan.broken = impact.broken;
}

void AddRenames(const deploy::Candidate& candidate, Plan& plan) {
  std::vector<PlannedRename>& renames = plan.renames.emplace();
  for (const catalog::Object& table : candidate.existing) {
    const std::string& from = table.renames.from;
    if (!from.empty()) renames.push_back({table.name, "table", from, table.name});
    for (const iceberg::ColumnRename& column : table.renames.columns)
      renames.push_back({table.name, "column", column.from, column.to});
    const auto stale = std::ranges::find(plan.stale, table.name, &StaleAsset::asset);
    if (!from.empty() && stale != plan.stale.end())
      stale->reasons = {{"renamed", "it takes over " + from}};
  }
}

Acknowledgement AcknowledgeNotices(db::Transaction& tx, const Call& call,
                                   const NameRequest& request) {
  const std::string name = catalog::UnquoteName(request.name);
  call.Guard(tx).RequireOnObject(access::Right::kReadTable, name);
  const catalog::Object table = catalog::GetObject(tx, call.caller, call.environment, name);
  Acknowledgement reply{table.name, tasks::Acknowledge(tx, call.environment, table.name)};
  if (!reply.acknowledged.empty())
    access::Audit(tx, call.caller, "table.acknowledge", call.environment.name, table.name,
                  EncodeJson(reply));
  return reply;
}

Plan PlanDeploy(const Call& call, const NoParameters&) {
  deploy::Candidate candidate = CompileUpload(call, false);
  project::Compilation& compilation = candidate.compilation;
  if (deploy::RollbackHolds(call, candidate.deployment)) {
    compilation.warnings.emplace_back(ErrorKind::kConflict,
                                      "a rollback is in force, so no run takes these changes yet",
                                      fmt::format("`lakana deploy --env {}` ends the rollback",
                                                  ShellWord(call.environment.name)));
  }
  if (!compilation.project_errors.empty())
    throw project::Refusal(compilation.AllErrors(), compilation.AllWarnings());
  Plan plan{.project = compilation.manifest.project,
            .environment = call.environment.name,
            .assets = std::ssize(compilation.manifest.assets),
            .changes = deploy::Compare(candidate.deployed, compilation.manifest)};
  if (const auto& deployed = candidate.deployment.current) plan.deployed_version = deployed->number;
  AddRebuilds(call, candidate, plan);
  AddRenames(candidate, plan);
  plan.refresh = deploy::FindRefreshCapabilities(call, candidate);
  plan.notices = tasks::FindTableNotices(call, compilation.manifest);
  plan.policy_exits = PlannedPolicyExits(call, candidate);
  plan.unchecked = compilation.types.unchecked;
  plan.problems = compilation.AllErrors();
  plan.warnings = compilation.AllWarnings();
  return plan;
}

}  // namespace

std::vector<Operation> PlanOperations() {
  return {
      {kDeploysPlan, "POST /environments/{environment}/plans",
       OnEnvironment(access::Right::kDeploy), PlanDeploy, kUploadsProject},
      {kTablesAcknowledge, "POST /environments/{environment}/tables/{name}/acknowledgements",
       OnEnvironment(access::Right::kRun), kWriting<AcknowledgeNotices>},
  };
}

}  // namespace lakana::api
