#include "deploy/cloned_deployments.h"

#include "catalog/deployments.h"
#include "jobs/job_records.h"
#include "query/context.h"
#include "records/build_records.h"
#include "records/producers.h"
#include "records/renames.h"

namespace lakana::deploy {
namespace {

std::string DeployIdOf(db::Transaction& tx, const catalog::Environment& environment,
                       const std::string& project_id) {
  const auto row =
      tx.QueryOne("SELECT deploy_id FROM deployments WHERE environment_id = ? AND project_id = ?",
                  {environment.id, project_id});
  return row ? (*row)[0].Text() : "";
}

}  // namespace

void CloneDeployments(db::Transaction& tx, const catalog::Environment& source,
                      const catalog::Environment& clone) {
  records::CloneBuilds(tx, source, clone);
  records::CloneProducers(tx, source, clone);
  records::CopySettledRenames(tx, source, clone);
  for (const db::Row& row : tx.Query("SELECT project_id, deploy_id FROM deployments "
                                     "WHERE environment_id = ? AND deploy_id IS NOT NULL",
                                     {source.id})) {
    catalog::SwitchDeployment(tx, clone, row[0].Text(), 0,
                              records::CloneDeploy(tx, row[1].Text(), clone));
    SaveDeploymentBase(tx, source, clone, row[0].Text());
  }
  jobs::CloneJobs(tx, source, clone);
}

std::vector<DeploymentPair> PairDeployments(db::Transaction& tx, const query::Context& clone,
                                            const query::Context& target) {
  std::vector<DeploymentPair> pairs;
  for (const db::Row& row :
       tx.Query("SELECT p.id, p.name, b.deploy_id, b.source_deploy_id FROM deployments d "
                "JOIN projects p ON p.id = d.project_id LEFT JOIN clone_deployments b "
                "ON b.environment_id = d.environment_id AND b.project_id = d.project_id "
                "WHERE d.environment_id = ? ORDER BY p.name_key",
                {clone.environment.id})) {
    DeploymentPair& pair = pairs.emplace_back();
    pair.in_clone = records::FindDeployment(tx, clone, row[1].Text());
    pair.in_target = records::FindDeployment(tx, target, row[1].Text());
    pair.clone_moved = DeployIdOf(tx, clone.environment, row[0].Text()) != row[2].Text();
    pair.target_moved = DeployIdOf(tx, target.environment, row[0].Text()) != row[3].Text();
  }
  return pairs;
}

void SaveDeploymentBase(db::Transaction& tx, const catalog::Environment& source,
                        const catalog::Environment& clone, const std::string& project_id) {
  tx.Execute("DELETE FROM clone_deployments WHERE environment_id = ? AND project_id = ?",
             {clone.id, project_id});
  tx.Execute(
      "INSERT INTO clone_deployments (environment_id, project_id, deploy_id, source_deploy_id) "
      "VALUES (?, ?, ?, ?)",
      {clone.id, project_id, DeployIdOf(tx, clone, project_id),
       DeployIdOf(tx, source, project_id)});
}

}  // namespace lakana::deploy
