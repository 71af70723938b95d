// The policies that a table has because its rows were copied from other tables. They are worked out
// whenever they are needed, from the provenance records and today's policies, so a policy that is
// created, changed or revoked holds or ends at once on every copy.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "catalog/former_names.h"
#include "catalog/security/policies.h"
#include "catalog/security/provenance.h"

namespace lakana::catalog {

// Protected data that escaped its policy: a write took it from `input` in a form that the policy
// can't follow.
struct PolicyExit {
  Policy policy;  // The policy as it applies to the input.
  std::string input;
  std::set<std::string> columns;  // The result's columns. Empty if none can be singled out.
};

struct Inherited {
  std::vector<Policy> policies;
  std::vector<PolicyExit> exits;
};

// Caches what it finds, and must not outlive its transaction.
class Inheritance {
 public:
  // Follows `policies`, which are some or all of those that ListPolicies gives.
  Inheritance(db::Transaction& tx, const std::string& environment_id, std::vector<Policy> policies);

  // Adds an unstored record, for a write that is only planned.
  void Assume(Provenance record);

  // Returns what `table` inherits according to its `provenance`. A view inherits nothing, since a
  // read goes through to its tables.
  Inherited Of(const Object& table);

  // The records that the answers so far needed, and that aren't traced yet.
  const std::set<std::string>& pending() const { return pending_; }

 private:
  const Provenance& Record(const std::string& id);
  const Inherited& Resolve(const std::string& id);
  Inherited Derive(const Provenance& record);
  std::vector<Policy> OwnPoliciesOf(const ProvenanceInput& input, std::int64_t written_at) const;
  // `table` is a table's name or its id.
  void RemoveLifted(const std::string& table, std::vector<Policy>& policies) const;

  db::Transaction& tx_;
  std::vector<Policy> policies_;
  std::set<std::tuple<std::string, std::string, std::string>> lifted_;  // Table, origin and column.
  AllFormerNames former_names_;
  std::map<std::string, Provenance> records_;
  std::map<std::string, Inherited> resolved_;
  std::set<std::string> pending_;
};

// Ends an inherited policy on its table, and so on copies of that table. This survives rebuilds.
void LiftPolicy(db::Transaction& tx, const Policy& inherited);
// Call this when a policy is revoked, so that an identical new policy applies everywhere again.
void ForgetLifts(db::Transaction& tx, const Environment& environment, const Policy& policy);

// Returns what a write records about the policies under which it read an input.
std::map<std::string, std::set<std::string>> AppliedBy(const CallerPolicies& policies);

}  // namespace lakana::catalog
