// Tells a client what has changed, so that it reloads only that. It is asked for every second, so
// it reads nothing but the database. It refuses nobody, so it never adds to the audit log.
#include <algorithm>

#include "access/principals.h"
#include "api/messages/status.h"
#include "api/resources/resources.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/security/policies.h"
#include "instance/instance.h"

namespace lakana::api {
namespace {

using access::Right;

// The facts that one revision is the hash of. Their order doesn't matter.
class RevisionFacts {
 public:
  void Add(const db::Row& row) {
    std::string& fact = facts_.emplace_back();
    for (const db::Value& value : row)
      (fact += value.IsText() ? value.Text() : std::to_string(value.Integer())) += '\0';
  }

  std::string Hash() {
    constexpr size_t kDigits = 16;
    std::ranges::sort(facts_);
    return Sha256(Join(facts_, "\n")).substr(0, kDigits);
  }

 private:
  std::vector<std::string> facts_;
};

std::string AccessRevision(db::Transaction& tx, const access::Caller& caller,
                           const catalog::Environment& environment,
                           const std::vector<access::Holding>& holdings) {
  RevisionFacts facts;
  facts.Add({caller.id, environment.id});
  for (const access::Holding& held : holdings)
    facts.Add({static_cast<int>(held.kind), held.object_name, held.granted});
  for (const access::Group& group : access::GroupsOf(tx, caller.id)) facts.Add({group.id});
  for (const catalog::Policy& policy : catalog::ListPoliciesFor(tx, caller, environment.id))
    facts.Add({policy.id});
  return facts.Hash();
}

// Whether the holdings give a right on the table with this folded name. A Guard would look each
// table up in the database, which is too slow for a request that comes every second.
bool HoldsOnTable(const std::vector<access::Holding>& holdings, Right right,
                  const std::string& key) {
  return std::ranges::any_of(holdings, [&](const access::Holding& held) {
    if (!access::Gives(held.granted, right)) return false;
    if (held.kind < access::Kind::kNamespace) return true;
    const std::string name = FoldName(held.object_name);
    return held.kind == access::Kind::kTable ? key == name : key.starts_with(name + ".");
  });
}

// Only a table's readers learn when it is written or described.
std::string CatalogRevision(db::Transaction& tx, const catalog::Guard& guard,
                            const catalog::Environment& environment,
                            const std::vector<access::Holding>& holdings) {
  RevisionFacts facts;
  const auto add_tables = [&](Right right, const char* sql) {
    for (const db::Row& row : tx.Query(sql, {environment.id})) {
      if (HoldsOnTable(holdings, right, row[0].Text())) facts.Add(row);
    }
  };
  add_tables(Right::kReadNamespace, "SELECT name_key, name FROM objects WHERE environment_id = ?");
  add_tables(Right::kReadTable,
             "SELECT name_key, name, id, version FROM objects WHERE environment_id = ?");
  add_tables(Right::kReadTable,
             "SELECT name_key, column_key, body FROM user_texts JOIN objects ON id = object_id "
             "WHERE environment_id = ?");
  if (guard.MayOnEnvironment(Right::kReadEnvironment)) {
    // These cover the projects' descriptions too, which only a deploy changes.
    for (const db::Row& row :
         tx.Query("SELECT project_id, version, run_as_id FROM deployments WHERE environment_id = ?",
                  {environment.id})) {
      facts.Add(row);
    }
  } else {
    add_tables(Right::kReadTable,
               "SELECT name_key, body FROM project_texts WHERE environment_id = ?");
  }
  if (guard.MayOnEnvironment(Right::kManagePolicy)) {
    for (const catalog::Policy& policy : catalog::ListPolicies(tx, environment))
      facts.Add({policy.id});
  }
  return facts.Hash();
}

void AddRunsAndProjects(db::Transaction& tx, const catalog::Environment& environment,
                        Pulse& pulse) {
  RevisionFacts runs;
  RevisionFacts tasks;
  runs.Add(tx.Query("SELECT max(number) FROM runs WHERE environment_id = ?", {environment.id})[0]);
  for (const db::Row& row :
       tx.Query("SELECT id, (SELECT max(sequence) FROM tasks WHERE run_id = r.id) FROM runs r "
                "WHERE state = 'running' AND environment_id = ? ORDER BY started_at, id",
                {environment.id})) {
    pulse.active_runs.push_back(row[0].Text());
    runs.Add({row[0]});
    tasks.Add(row);
  }
  pulse.revisions->runs = runs.Hash();
  pulse.revisions->tasks = tasks.Hash();
  for (const db::Row& row :
       tx.Query("SELECT name, deploy_id FROM deployments JOIN projects ON id = project_id "
                "WHERE environment_id = ? AND (version > 0 OR deploy_id IS NOT NULL) "
                "ORDER BY name_key",
                {environment.id})) {
    pulse.projects.push_back({row[0].Text(), !row[1].IsNull()});
  }
}

Pulse ReadPulse(db::Transaction& tx, const Call& call, const PulseRequest& request) {
  Pulse pulse;
  for (const catalog::Environment& environment : catalog::ListEnvironments(tx)) {
    const catalog::Guard guard(tx, call.caller, environment);
    if (!guard.SeesEnvironment()) continue;
    pulse.environments.push_back({environment.name, catalog::IsProtected(tx, environment)});
    if (FoldName(environment.name) != FoldName(request.env.value_or(""))) continue;
    const auto holdings = access::HoldingsIn(tx, call.caller, environment.id);
    pulse.revisions = Revisions{AccessRevision(tx, call.caller, environment, holdings),
                                CatalogRevision(tx, guard, environment, holdings)};
    if (guard.MayOnEnvironment(Right::kReadEnvironment)) AddRunsAndProjects(tx, environment, pulse);
    if (access::May(tx, call.caller, Right::kReadAudit)) {
      pulse.revisions->audit =
          std::to_string(tx.Query("SELECT max(sequence) FROM audit_log")[0][0].Integer());
    }
  }
  return pulse;
}

Pulse GetPulse(const Call& call, const PulseRequest& request) {
  call.instance.ReapDeadRuns();
  return kReading<ReadPulse>(call, request);
}

}  // namespace

std::vector<Operation> PulseOperations() {
  return {{kInstancePulse, "GET /pulse",
           Needs(Needs::Scope::kEnvironments, Right::kReadEnvironment), GetPulse}};
}

}  // namespace lakana::api
