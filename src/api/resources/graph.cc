// Everything that an environment holds or is to hold, with its edges and its state.
#include <map>
#include <set>

#include "api/messages/assets.h"
#include "api/resources/resources.h"
#include "base/text.h"
#include "catalog/descriptions.h"
#include "instance/instance.h"
#include "records/code_store.h"

namespace lakana::api {
namespace {

using access::Right;

struct Node {
  std::string name;
  std::optional<catalog::Object> object;
  const project::Asset* asset = nullptr;
  std::string project;
  catalog::Descriptions descriptions;
  std::set<std::string> inputs;  // Folded names.
  std::optional<int64_t> updated_at;
  std::vector<tasks::StaleReason> reasons;
  std::vector<tasks::TableNotice> notices;
  // Set for a task that hasn't ended, or for a failure with no success since.
  std::string task_state;
  std::string run_id;
  bool is_visible = false;
  bool is_readable = false;
};

using Nodes = std::map<std::string, Node>;  // By folded name.

struct Project {
  records::Deployment deployment;
  access::Caller principal;
  project::Manifest manifest;
};

// Returns who would run the project next, since freshness depends on that principal's policies.
access::Caller NextPrincipal(db::Transaction& tx, const Call& call,
                             const records::Deployment& deployment) {
  std::optional<db::Row> row;
  if (!deployment.run_as.empty()) {
    row = tx.QueryOne("SELECT id, name FROM principals WHERE name_key = ?",
                      {FoldName(deployment.run_as)});
  } else if (!call.Guard(tx).MayOnEnvironment(Right::kRun)) {
    row = tx.QueryOne(
        "SELECT p.id, p.name FROM runs r JOIN principals p ON p.id = r.run_as_id JOIN deploys d ON "
        "d.id = r.deploy_id WHERE r.environment_id = ? AND d.project_id = ? "
        "ORDER BY r.number DESC LIMIT 1",
        {call.environment.id, deployment.project_id});
  }
  return row ? access::Caller{(*row)[0].Text(), (*row)[1].Text()} : call.caller;
}

void AddAssets(const Call& call, const Project& project, Nodes& nodes) {
  const std::vector<project::Asset>& assets = project.manifest.assets;
  auto reasons =
      tasks::FindStale(call, project.principal, project.manifest, std::vector(assets.size(), true));
  for (size_t i = 0; i < assets.size(); ++i) {
    Node& node = nodes[FoldName(assets[i].name)];
    node.name = assets[i].name;
    node.asset = &assets[i];
    node.project = project.deployment.project;
    node.descriptions = assets[i].descriptions;
    node.reasons = std::move(reasons[i]);
    for (const project::Input& input : assets[i].inputs) node.inputs.insert(FoldName(input.name));
  }
  for (const tasks::TableNotice& notice : tasks::FindTableNotices(call, project.manifest))
    nodes[FoldName(notice.asset)].notices.push_back(notice);
}

void AddObjects(db::Transaction& tx, const Call& call, Nodes& nodes) {
  const std::string& environment = call.environment.id;
  for (catalog::Object& object : catalog::ListObjects(tx, call.environment)) {
    Node& node = nodes[FoldName(object.name)];
    if (node.asset == nullptr) {
      node.name = object.name;
      for (const std::string& input : object.view_inputs) node.inputs.insert(FoldName(input));
    }
    node.descriptions = catalog::GetDescriptions(tx, call.environment, object);
    node.object = std::move(object);
  }
  for (const db::Row& row :
       tx.Query("SELECT o.name_key, c.committed_at FROM objects o JOIN commits c ON c.object_id = "
                "o.id AND c.version = o.version WHERE o.environment_id = ?",
                {environment})) {
    nodes[row[0].Text()].updated_at = row[1].Integer();
  }
  for (const db::Row& row :
       tx.Query("SELECT o.name_key, i.name_key FROM objects o JOIN lineage l ON l.object_id = o.id "
                "JOIN objects i ON i.id = l.input_id WHERE o.environment_id = ? AND "
                "i.environment_id = o.environment_id AND l.is_current = 1",
                {environment})) {
    if (Node& node = nodes[row[0].Text()]; node.asset == nullptr) node.inputs.insert(row[1].Text());
  }
}

// Skips the runs that succeeded, which are nearly all of them.
void AddTasks(db::Transaction& tx, const Call& call, Nodes& nodes) {
  std::set<std::string> seen;
  for (const db::Row& row :
       tx.Query("SELECT t.name_key, t.state, r.id, r.number FROM runs r JOIN tasks t ON t.run_id = "
                "r.id WHERE r.environment_id = ? AND r.state <> 'succeeded' AND t.state NOT IN "
                "('succeeded', 'fresh', 'cancelled', 'upstream_failed', 'discarded') "
                "ORDER BY r.number DESC",
                {call.environment.id})) {
    const auto node = nodes.find(row[0].Text());
    if (node == nodes.end() || !seen.insert(node->first).second) continue;
    if (row[1].Text() == EnumName(records::TaskState::kFailed) &&
        tx.QueryOne("SELECT 1 FROM runs r JOIN tasks t ON t.run_id = r.id AND t.name_key = ? WHERE "
                    "r.environment_id = ? AND r.number > ? AND t.state IN ('succeeded', 'fresh') "
                    "LIMIT 1",
                    {row[0], call.environment.id, row[3]})) {
      continue;
    }
    node->second.task_state = row[1].Text();
    node->second.run_id = row[2].Text();
  }
}

void JudgeRights(db::Transaction& tx, const Call& call, Nodes& nodes) {
  const catalog::Guard guard = call.Guard(tx);
  const bool reads_all = guard.MayOnEnvironment(Right::kReadTable);
  for (auto& [key, node] : nodes) {
    node.is_readable = reads_all || guard.MayOnObject(Right::kReadTable, node.name);
    node.is_visible = node.is_readable || guard.SeesObject(node.name);
  }
}

// A node's `asset` is set only for a caller who may see deploys, which name the assets anyway.
bool IsShown(const Node& node) { return node.asset != nullptr || node.is_visible; }

GraphAsset DescribeNode(const Node& node, const Nodes& nodes) {
  const project::Asset* asset = node.asset;
  GraphAsset shown{.name = node.name,
                   .project = node.project,
                   .readable = node.is_readable,
                   .owner = node.descriptions.owner,
                   .tags = node.descriptions.tags,
                   .reasons = node.reasons};
  for (const std::string& key : node.inputs) {
    const auto input = nodes.find(key);
    if (input == nodes.end() || &input->second == &node || !IsShown(input->second)) continue;
    if (asset != nullptr || (node.is_readable && input->second.is_readable))
      shown.inputs.push_back(input->second.name);
  }
  if (node.object) shown.materialize = catalog::KindName(node.object->kind);
  if (asset != nullptr) {
    shown.path = asset->path;
    shown.kind = std::string(asset->KindName());
    shown.on_spark = asset->on_spark;
    shown.materialize = asset->MaterializationName();
    shown.can_backfill = asset->IsBackfilled();
    shown.state = node.reasons.empty() ? "fresh" : "stale";
    // A failure is history once the table is what the deployed code would build.
    const bool is_past =
        node.reasons.empty() && node.task_state == EnumName(records::TaskState::kFailed);
    if (!node.task_state.empty() && !is_past) {
      shown.state = node.task_state;
      shown.run = node.run_id;
    }
  }
  if (node.is_visible) {
    shown.exists = node.object.has_value();
    shown.description = node.descriptions.description;
  }
  if (node.is_readable) {
    shown.updated_at = node.updated_at;
    shown.notices = node.notices;
  }
  return shown;
}

Graph GetGraph(const Call& call, const NoParameters&) {
  call.instance.ReapDeadRuns();
  bool sees_deploys = false;
  Graph graph;
  std::vector<Project> projects;
  call.database.Read([&](db::Transaction& tx) {
    const catalog::Guard guard = call.Guard(tx);
    for (const access::RightSpec& spec : access::AllRights()) {
      if (guard.MayOnEnvironment(spec.right)) graph.rights.push_back(spec.right);
      if (access::May(tx, call.caller, spec.right)) graph.instance_rights.push_back(spec.right);
    }
    sees_deploys = guard.MayOnEnvironment(Right::kReadEnvironment);
    if (!sees_deploys) return;
    for (const records::Deployment& deployment : records::ListDeployments(tx, call)) {
      if (deployment.current) projects.push_back({deployment, NextPrincipal(tx, call, deployment)});
    }
  });
  Nodes nodes;
  for (Project& project : projects) {
    project.manifest = records::LoadManifest(call.store, project.deployment.current->manifest_hash);
    AddAssets(call, project, nodes);
  }
  call.database.Read([&](db::Transaction& tx) {
    AddObjects(tx, call, nodes);
    if (sees_deploys) AddTasks(tx, call, nodes);
    JudgeRights(tx, call, nodes);
  });
  for (const auto& [key, node] : nodes) {
    if (IsShown(node)) graph.assets.push_back(DescribeNode(node, nodes));
  }
  return graph;
}

}  // namespace

std::vector<Operation> GraphOperations() {
  return {{kGraphGet, "GET /environments/{environment}/graph", Listing(Right::kReadNamespace),
           GetGraph}};
}

}  // namespace lakana::api
