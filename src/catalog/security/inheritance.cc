#include "catalog/security/inheritance.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/lookup.h"
#include "base/text.h"

namespace lakana::catalog {
namespace {

using engine::ExpressionPart;
using State = Provenance::State;

// Returns the ids of the columns that a policy masks and reads. Together with a fingerprint, they
// identify the policy.
std::string ShapeOf(const Policy& policy) {
  std::string shape = std::to_string(policy.column_id);
  for (const ExpressionPart& part : policy.expression.parts) {
    if (part.kind == ExpressionPart::Kind::kColumn) shape += fmt::format(" {}", part.field_id);
  }
  return shape;
}

// Points the expression at other columns. `find` returns a column's new id in `names`, or 0 if it
// has none. Returns whether all the columns were found.
template <typename Find>
bool MoveExpression(Policy& policy, const ColumnNames& names, const Find& find) {
  std::map<int, int> moved;
  std::vector<engine::UsedField> uses;
  bool is_whole = !policy.lacks_columns;
  for (const engine::UsedField& use : policy.expression.uses) {
    if (!use.member.empty()) continue;  // The SQL names members itself.
    const int id = moved[use.id] = find(use.id, use.column);
    is_whole = is_whole && id != 0;
    if (id != 0) uses.push_back({id, names.at(id)});
  }
  for (ExpressionPart& part : policy.expression.parts) part.field_id = moved[part.field_id];
  policy.expression.uses = is_whole ? std::move(uses) : std::vector<engine::UsedField>();
  policy.lacks_columns = !is_whole;
  return is_whole;
}

// Returns the id that a column has among `columns`, those of its table's counterpart or
// predecessor, or 0. A clone starts with its source's ids, which tell two columns that swapped
// names.
int FindNamesake(const ColumnNames& columns, int id, const std::string& name,
                 const FormerNames& former_names) {
  if (columns.contains(id) && former_names.contains(FoldColumn(columns.at(id)))) return id;
  int former = 0;
  for (const auto& [other, other_name] : columns) {
    if (FoldColumn(other_name) == FoldColumn(name)) return other;
    if (former_names.contains(FoldColumn(other_name))) former = other;
  }
  return former;
}

// The same policy may be inherited along several paths. It counts as applied only if it was applied
// on all of them.
void AddInherited(std::vector<Policy>& policies, Policy policy) {
  const auto same = std::ranges::find_if(policies, [&](const Policy& other) {
    return other.id == policy.id && other.standing == policy.standing &&
           ShapeOf(other) == ShapeOf(policy);
  });
  if (same == policies.end()) {
    policies.push_back(std::move(policy));
  } else {
    std::erase_if(same->applied, [&](const auto& each) { return !policy.applied.contains(each); });
  }
}

void AddExit(std::vector<PolicyExit>& exits, PolicyExit exit) {
  const auto same = std::ranges::find_if(exits, [&](const PolicyExit& other) {
    return other.policy.id == exit.policy.id && other.input == exit.input &&
           other.policy.column_name == exit.policy.column_name &&
           other.policy.applied == exit.policy.applied;
  });
  if (same == exits.end()) {
    exits.push_back(std::move(exit));
  } else {
    same->columns.merge(exit.columns);
  }
}

// Propagates one input's policies through one write.
class PolicyFollower {
 public:
  PolicyFollower(const Provenance& record, const ProvenanceInput& input, Inherited& result)
      : record_(record), input_(input), result_(result) {}

  void Follow(Policy policy) {
    if (const auto applied = input_.applied.find(ShapeOf(policy)); applied != input_.applied.end())
      policy.applied.insert(applied->second.begin(), applied->second.end());
    if (record_.state == State::kComputed) return Leave(policy, {});
    if (record_.state != State::kTraced || policy.standing == Standing::kUntraced) {
      policy.standing = Standing::kUntraced;
      return AddInherited(result_.policies, std::move(policy));
    }
    policy.standing = Standing::kInherited;
    policy.kind == PolicyKind::kColumnMask ? FollowMask(policy) : FollowFilter(policy);
  }

 private:
  static const std::set<int>& Targets(const ColumnLinks& links, int column) {
    static const std::set<int> none;
    const auto found = links.find(column);
    return found == links.end() ? none : found->second;
  }

  // Where a column has several copies, `preferred` is taken if it is one of them.
  bool Move(Policy& policy, const ColumnLinks& scan, int preferred) const {
    return MoveExpression(policy, record_.columns, [&](int id, const std::string&) {
      const std::set<int>& copies = Targets(scan, id);
      return copies.contains(preferred) ? preferred : copies.empty() ? 0 : *copies.begin();
    });
  }

  void FollowMask(const Policy& mask) {
    std::set<int> masked;
    const auto add = [&](Policy copy, int column) {
      copy.column_id = column;
      copy.column_name = record_.columns.at(column);
      masked.insert(column);
      AddInherited(result_.policies, std::move(copy));
    };
    for (const ColumnLinks& scan : input_.scans) {
      for (const int column : Targets(scan, mask.column_id)) {
        Policy copy = mask;
        Move(copy, scan, column);
        add(std::move(copy), column);
      }
    }
    for (const int column : Targets(input_.nested, mask.column_id)) {
      Policy copy = mask;
      Move(copy, {}, column);
      copy.lacks_columns = true;  // The expression's type differs from this column's.
      add(std::move(copy), column);
    }
    std::set<std::string> computed;
    for (const int column : Targets(input_.computed, mask.column_id)) {
      if (!masked.contains(column)) computed.insert(record_.columns.at(column));
    }
    if (!computed.empty() || (masked.empty() && input_.tested.contains(mask.column_id)))
      Leave(mask, std::move(computed));
  }

  void FollowFilter(const Policy& filter) {
    bool leaves = input_.spans_rows;
    for (const ColumnLinks& scan : input_.scans) {
      Policy copy = filter;
      if (!scan.empty() && Move(copy, scan, 0)) {
        AddInherited(result_.policies, std::move(copy));
      } else {
        leaves = true;
      }
    }
    if (leaves) Leave(filter, {});
  }

  void Leave(const Policy& policy, std::set<std::string> columns) {
    if (!input_.name.empty()) AddExit(result_.exits, {policy, input_.name, std::move(columns)});
  }

  const Provenance& record_;
  const ProvenanceInput& input_;
  Inherited& result_;
};

// Keeps the policies of the rows that were there before an append. The append may drop a column,
// and those policies must then do without it. A filter can't, so it stays unchanged and refuses
// reads.
void KeepEarlierRows(const Provenance& record, const Inherited& earlier, Inherited& result) {
  result.exits = earlier.exits;
  for (Policy policy : earlier.policies) {
    if (policy.kind == PolicyKind::kColumnMask && policy.standing == Standing::kInherited &&
        record.state != State::kComputed) {
      if (!record.columns.contains(policy.column_id)) {
        // A change between numeric types moves the old values to a new column of the same name.
        const auto successor = std::ranges::find_if(record.columns, [&](const auto& column) {
          return FoldColumn(column.second) == FoldColumn(policy.column_name);
        });
        if (successor == record.columns.end()) continue;
        policy.column_id = successor->first;
        policy.lacks_columns = true;
      }
      policy.column_name = record.columns.at(policy.column_id);
      MoveExpression(policy, record.columns, [&](int id, const std::string&) {
        return record.columns.contains(id) ? id : 0;
      });
    }
    AddInherited(result.policies, std::move(policy));
  }
}

}  // namespace

Inheritance::Inheritance(db::Transaction& tx, const std::string& environment_id,
                         std::vector<Policy> policies)
    : tx_(tx), policies_(std::move(policies)) {
  if (policies_.empty()) return;
  for (const db::Row& row :
       tx.Query("SELECT o.name_key, l.origin_key, l.column_key, o.id FROM lifted_policies l "
                "JOIN objects o ON o.id = l.object_id WHERE o.environment_id = ?",
                {environment_id})) {
    lifted_.emplace(row[0].Text(), row[1].Text(), row[2].Text());
    lifted_.emplace(row[3].Text(), row[1].Text(), row[2].Text());
  }
  former_names_ = ListFormerNames(tx, environment_id);
}

void Inheritance::Assume(Provenance record) {
  const std::string id = record.id;
  records_[id] = std::move(record);
}

Inherited Inheritance::Of(const Object& table) {
  if (policies_.empty() || table.IsView()) return {};
  Inherited inherited = Resolve(table.provenance);
  RemoveLifted(table.name, inherited.policies);
  RemoveLifted(table.id, inherited.policies);
  for (Policy& policy : inherited.policies) {
    policy.id = Sha256(table.id + policy.id + ShapeOf(policy)).substr(0, policy.id.size());
    policy.object_id = table.id;
  }
  return inherited;
}

const Provenance& Inheritance::Record(const std::string& id) {
  const auto known = records_.find(id);
  return known != records_.end() ? known->second : records_[id] = LoadProvenance(tx_, id);
}

// Uses an explicit stack instead of recursion, since a chain of copies may be thousands long.
const Inherited& Inheritance::Resolve(const std::string& id) {
  std::set<std::string> entered;
  for (std::vector<std::string> open = {id}; !open.empty();) {
    const std::string next = open.back();
    if (resolved_.contains(next)) {
      open.pop_back();
    } else if (const Provenance& record = Record(next); entered.insert(next).second) {
      const auto need = [&](const std::string& other) {
        if (!entered.contains(other)) open.push_back(other);
      };
      if (record.appends) need(record.previous);
      for (const ProvenanceInput& input : record.inputs) need(input.provenance);
    } else {
      Inherited inherited = Derive(record);
      resolved_[next] = std::move(inherited);
    }
  }
  return resolved_.at(id);
}

Inherited Inheritance::Derive(const Provenance& record) {
  const auto known = [&](const std::string& id) {
    const auto found = resolved_.find(id);
    return found != resolved_.end() ? found->second : Inherited();
  };
  Inherited result;
  if (record.appends) KeepEarlierRows(record, known(record.previous), result);
  // The table itself comes last, since its rows include those that the other inputs gave it.
  for (const bool is_target : {false, true}) {
    for (const ProvenanceInput& input : record.inputs) {
      if (input.is_target != is_target) continue;
      Inherited there = is_target ? result : known(input.provenance);
      if (input.name.empty()) result.exits = there.exits;
      RemoveLifted(input.name, there.policies);
      RemoveLifted(input.object_id, there.policies);
      std::ranges::move(OwnPoliciesOf(input, record.created_at),
                        std::back_inserter(there.policies));
      if (record.state == State::kPending && !there.policies.empty()) pending_.insert(record.id);
      PolicyFollower follower(record, input, result);
      for (Policy& policy : there.policies) follower.Follow(std::move(policy));
    }
  }
  return result;
}

// Returns the input's own policies, in terms of the columns that it had when it was read. It may
// since have been rebuilt with other ids, or be a clone's counterpart, so names are matched where
// ids don't match.
std::vector<Policy> Inheritance::OwnPoliciesOf(const ProvenanceInput& input,
                                               int64_t written_at) const {
  std::vector<Policy> own;
  if (input.name.empty()) return own;
  const std::string key = FoldName(input.name);
  const auto former_names_of = [&](const Policy& policy, const std::string& column) {
    return ValueOrEmpty(former_names_, {FoldName(policy.table), FoldColumn(column)});
  };
  const auto had_name = [&](const Policy& policy) {
    if (former_names_.empty()) return false;
    const FormerNames names = former_names_of(policy, "");
    return names.contains(key) && written_at <= names.at(key);
  };
  for (const Policy& stored : policies_) {
    const bool is_same_table = stored.object_id == input.object_id;
    // A renamed table may have left a copy of its policy at its old name, for the next table there.
    const auto is_its_original = [&](const Policy& other) {
      return other.created_at == stored.created_at && other.subject_id == stored.subject_id &&
             other.kind == stored.kind && had_name(other);
    };
    const bool has_name = FoldName(stored.table) == key &&
                          (stored.standing != Standing::kEnded || written_at <= stored.ended_at) &&
                          std::ranges::none_of(policies_, is_its_original);
    if (!is_same_table && !has_name && !had_name(stored)) continue;
    const auto find = [&](int id, const std::string& name) {
      if (is_same_table && input.columns.contains(id)) return id;
      return FindNamesake(input.columns, id, name, former_names_of(stored, name));
    };
    Policy policy = stored;
    if (policy.kind == PolicyKind::kColumnMask && !input.columns.empty()) {
      policy.column_id = find(policy.column_id, policy.column_name);
      if (policy.column_id == 0) continue;
    }
    MoveExpression(policy, input.columns, find);
    own.push_back(std::move(policy));
  }
  return own;
}

void Inheritance::RemoveLifted(const std::string& table, std::vector<Policy>& policies) const {
  if (lifted_.empty()) return;
  std::erase_if(policies, [&](const Policy& policy) {
    return lifted_.contains({FoldName(table), OriginKey(policy), FoldColumn(policy.column_name)});
  });
}

void LiftPolicy(db::Transaction& tx, const Policy& inherited) {
  tx.Execute(
      "INSERT INTO lifted_policies (object_id, origin_key, column_key) VALUES (?, ?, ?) "
      "ON CONFLICT DO NOTHING",
      {inherited.object_id, OriginKey(inherited), FoldColumn(inherited.column_name)});
}

void ForgetLifts(db::Transaction& tx, const Environment& environment, const Policy& policy) {
  tx.Execute(
      "DELETE FROM lifted_policies WHERE origin_key = ? AND object_id IN "
      "(SELECT id FROM objects WHERE environment_id = ?)",
      {OriginKey(policy), environment.id});
}

std::map<std::string, std::set<std::string>> AppliedBy(const CallerPolicies& policies) {
  std::map<std::string, std::set<std::string>> applied;
  for (const Policy& policy : policies.list)
    applied[ShapeOf(policy)].insert(Fingerprint(policy, policies.caller));
  return applied;
}

}  // namespace lakana::catalog
