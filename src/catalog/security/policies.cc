#include "catalog/security/policies.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

#include "access/principals.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/security/inheritance.h"
#include "catalog/undrop.h"
#include "engine/sql/quote.h"

namespace lakana::catalog {
namespace {

using Part = engine::ExpressionPart;

// These names are spelled as in the database.
constexpr std::array<std::string_view, 2> kPolicyKinds = {"row_filter", "column_mask"};
constexpr std::array<std::string_view, 5> kPartKinds = {"sql", "column", "user", "has_group",
                                                        "groups"};

template <typename Enum, size_t N>
Enum ParseKind(const std::array<std::string_view, N>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(ErrorKind::kCorrupt, "a stored policy is damaged");
  return static_cast<Enum>(found - names.begin());
}

std::string DumpExpression(const engine::ScalarExpression& expression) {
  Json json = {{"parts", Json::array()}, {"uses", Json::array()}};
  for (const Part& part : expression.parts) {
    json["parts"].push_back(
        Json::array({kPartKinds.at(static_cast<size_t>(part.kind)), part.text, part.field_id}));
  }
  for (const engine::UsedField& use : expression.uses)
    json["uses"].push_back(Json::array({use.id, use.column, use.member}));
  return DumpJson(json);
}

engine::ScalarExpression ParseExpression(const std::string& text) {
  const Json json = ParseJson(text, "a policy");
  engine::ScalarExpression expression;
  for (const Json& part : json.at("parts")) {
    const auto kind = ParseKind<Part::Kind>(kPartKinds, part.at(0));
    expression.parts.push_back({kind, part.at(1), part.at(2)});
  }
  for (const Json& use : json.at("uses"))
    expression.uses.push_back({use.at(0), use.at(1), use.at(2)});
  return expression;
}

constexpr std::string_view kPolicyColumns =
    "object_id, kind, principal_id, group_id, column_id, column_name, expression, parsed";

// Returns an environment's policies that satisfy `condition`. `parameters` holds the environment's
// id, and then the condition's parameters.
std::vector<Policy> Select(db::Transaction& tx, std::string_view condition,
                           const db::Row& parameters) {
  std::vector<Policy> policies;
  for (const db::Row& row : tx.Query(
           fmt::format(
               "SELECT p.id, p.object_id, p.kind, p.group_id, "
               "coalesce(p.group_id, p.principal_id), coalesce(g.name, u.name), p.column_id, "
               "p.column_name, p.expression, p.parsed, p.created_at, p.table_name, p.is_kept, "
               "p.ended_at FROM (SELECT id, {0}, created_at, environment_id, table_name, "
               "1 AS is_kept, ended_at FROM kept_policies UNION ALL "
               "SELECT id, {0}, created_at, environment_id, name, 0, NULL FROM policies JOIN "
               "(SELECT id AS object_id, environment_id, name FROM objects) o USING (object_id)) p "
               "LEFT JOIN principals u ON u.id = p.principal_id "
               "LEFT JOIN principal_groups g ON g.id = p.group_id "
               "WHERE p.environment_id = ? {1} ORDER BY p.created_at, p.id",
               kPolicyColumns, condition),
           parameters)) {
    engine::ScalarExpression expression = ParseExpression(row[9].Text());
    policies.push_back({row[0].Text(), row[1].Text(),
                        ParseKind<PolicyKind>(kPolicyKinds, row[2].Text()), !row[3].IsNull(),
                        row[4].Text(), row[5].Text(), static_cast<int>(row[6].Integer()),
                        row[7].Text(), row[8].Text(), std::move(expression), row[10].Integer(),
                        row[11].Text(), row[7].Text()});
    if (row[12].Integer() == 0) continue;
    policies.back().standing = row[13].IsNull() ? Standing::kWaiting : Standing::kEnded;
    policies.back().ended_at = row[13].Integer();
  }
  return policies;
}

// An object that an earlier release staged, or kept for a check, has no `environment_id`.
std::string EnvironmentIdOf(db::Transaction& tx, const Object& object) {
  if (!object.environment_id.empty()) return object.environment_id;
  const auto row = tx.QueryOne("SELECT environment_id FROM objects WHERE id = ?", {object.id});
  return row ? (*row)[0].Text() : "";
}

bool IsOn(const Policy& policy, const Object& object) {
  if (policy.standing == Standing::kOwn) return policy.object_id == object.id;
  return policy.standing == Standing::kWaiting && !object.IsArtifact() &&
         FoldName(policy.table) == FoldName(object.name);
}

const iceberg::Field* FindById(const std::vector<iceberg::Field>& fields, int id) {
  for (const iceberg::Field& field : fields) {
    if (field.id == id) return &field;
    if (const iceberg::Field* member = FindById(field.type.fields, id)) return member;
  }
  return nullptr;
}

std::string Fill(const Policy& policy, const access::Caller& caller,
                 const std::function<std::string(int)>& column_name) {
  std::set<std::string> groups;
  for (const auto& group : caller.groups) groups.insert(engine::QuoteText(FoldName(group.name)));
  std::string sql;
  for (const Part& part : policy.expression.parts) {
    switch (part.kind) {
      case Part::Kind::kSql:
        sql += part.text;
        break;
      case Part::Kind::kColumn:
        sql += fmt::format(" {}", engine::QuoteName(column_name(part.field_id)));
        break;
      case Part::Kind::kUser:
        sql += fmt::format(" CAST({} AS VARCHAR)", engine::QuoteText(caller.name));
        break;
      case Part::Kind::kHasGroup:
        sql += groups.contains(engine::QuoteText(FoldName(part.text))) ? " (true)" : " (false)";
        break;
      case Part::Kind::kGroups:
        sql += fmt::format("CAST([{}] AS VARCHAR[])", Join({groups.begin(), groups.end()}, ", "));
    }
  }
  return sql;
}

// Whether a lambda or a list comprehension in the expression could have a parameter of this name.
bool MayDeclareParameter(const engine::ScalarExpression& expression, const std::string& name) {
  std::string sql;
  for (const Part& part : expression.parts) {
    if (part.kind == Part::Kind::kSql) sql += FoldColumn(part.text);
  }
  const auto has = [&](std::string_view text) { return sql.find(text) != std::string::npos; };
  // A wrong yes is harmless. A name that holds a quote is written with two, so that counts as well.
  return (has("lambda") || has("->") || (has("[") && has("for"))) &&
         (has(FoldColumn(name)) || has("\"\""));
}

std::string EffectOf(const Policy& policy, const access::Caller& caller) {
  const auto number = [](int id) { return std::to_string(id); };
  return fmt::format("{} {}", policy.column_id,
                     policy.lacks_columns ? "NULL" : Fill(policy, caller, number));
}

}  // namespace

std::string_view KindName(PolicyKind kind) {
  return kind == PolicyKind::kRowFilter ? "row filter" : "column mask";
}

std::string OriginKey(const Policy& policy) {
  return Sha256(Join(
      {FoldName(policy.table), policy.subject_id, FoldColumn(policy.first_column), policy.text},
      "\n"));
}

std::string Fingerprint(const Policy& policy, const access::Caller& caller) {
  return Sha256(Fill(policy, caller, [](int) { return "?"; })).substr(0, 32);
}

void InsertPolicy(db::Transaction& tx, const Policy& policy) {
  const db::Value subject(policy.subject_id);
  tx.Execute(
      "INSERT INTO policies (id, object_id, kind, principal_id, group_id, column_id, column_name, "
      "expression, parsed, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {policy.id, policy.object_id, kPolicyKinds.at(static_cast<size_t>(policy.kind)),
       policy.for_group ? db::Value() : subject, policy.for_group ? subject : db::Value(),
       policy.column_id, policy.column_name, policy.text, DumpExpression(policy.expression),
       policy.created_at});
}

void DeletePolicy(db::Transaction& tx, const Policy& policy) {
  tx.Execute("DELETE FROM policies WHERE id = ?", {policy.id});
  DeleteKeptPolicy(tx, policy);
}

bool DeleteKeptPolicy(db::Transaction& tx, const Policy& policy) {
  return tx.Execute("DELETE FROM kept_policies WHERE id = ?", {policy.id}) > 0;
}

void KeepPolicies(db::Transaction& tx, const Environment& environment, const Object& table) {
  const bool is_asset =
      !WasWrittenByHand(tx, table) ||
      tx.QueryOne("SELECT 1 FROM producers WHERE environment_id = ? AND name_key = ?",
                  {environment.id, FoldName(table.name)});
  if (!is_asset) {
    // Use the provenance records, since lineage names only the view through which a query read the
    // table.
    std::vector<Policy> own = PoliciesOn(tx, table);
    Inheritance inheritance(tx, environment.id, std::move(own));
    const auto is_copy = [&](const Object& other) {
      return other.id != table.id && !inheritance.Of(other).policies.empty();
    };
    if (std::ranges::none_of(ListObjects(tx, environment), is_copy) &&
        std::ranges::none_of(ListRecoverable(tx, environment), is_copy, &Recoverable::object))
      return;
  }
  tx.Execute(fmt::format("INSERT INTO kept_policies (id, {0}, created_at, environment_id, "
                         "table_name, ended_at) SELECT id, {0}, created_at, ?, ?, "
                         "CAST(? AS BIGINT) FROM policies WHERE object_id = ?",
                         kPolicyColumns),
             {environment.id, table.name, is_asset ? db::Value() : db::Value(tx.Now()), table.id});
}

bool AnyPolicyExists(db::Transaction& tx) {
  return tx.QueryOne("SELECT 1 FROM policies UNION ALL SELECT 1 FROM kept_policies LIMIT 1")
      .has_value();
}

std::vector<Policy> ListPolicies(db::Transaction& tx, const Environment& environment) {
  return Select(tx, "", {environment.id});
}

std::vector<Policy> ListPoliciesFor(db::Transaction& tx, const access::Caller& caller,
                                    const std::string& environment_id) {
  if (!AnyPolicyExists(tx)) return {};
  return Select(tx,
                "AND (p.principal_id = ? OR p.group_id IN "
                "(SELECT group_id FROM group_members WHERE principal_id = ?))",
                {environment_id, caller.id, caller.id});
}

std::vector<Policy> PoliciesOn(db::Transaction& tx, const Object& object) {
  if (!AnyPolicyExists(tx)) return {};
  std::vector<Policy> policies = Select(tx, "AND (p.object_id = ? OR p.is_kept = 1)",
                                        {EnvironmentIdOf(tx, object), object.id});
  std::erase_if(policies, [&](const Policy& policy) { return !IsOn(policy, object); });
  return policies;
}

CallerPolicies PoliciesFor(db::Transaction& tx, const access::Caller& caller,
                           const Object& object) {
  const std::string environment_id = EnvironmentIdOf(tx, object);
  std::vector<Policy> all = ListPoliciesFor(tx, caller, environment_id);
  std::vector<Policy> list;
  std::ranges::copy_if(all, std::back_inserter(list),
                       [&](const Policy& policy) { return IsOn(policy, object); });
  if (!object.provenance.empty()) {
    std::ranges::move(Inheritance(tx, environment_id, std::move(all)).Of(object).policies,
                      std::back_inserter(list));
  }
  return PoliciesAmong(tx, caller, std::move(list));
}

CallerPolicies PoliciesAmong(db::Transaction& tx, const access::Caller& caller,
                             std::vector<Policy> policies) {
  CallerPolicies result;
  if (policies.empty()) return result;
  // A long run's caller may have joined a group since it began.
  result.caller = caller;
  result.caller.groups = access::GroupsOf(tx, caller.id);
  std::set<std::string> effects;
  for (Policy& policy : policies) {
    const bool holds =
        policy.for_group
            ? std::ranges::count(result.caller.groups, policy.subject_id, &access::Group::id) > 0
            : policy.subject_id == caller.id;
    if (!holds || policy.applied.contains(Fingerprint(policy, result.caller))) continue;
    // A copy that was given the same mask by hand must not get two, which would give NULL.
    const bool is_new = effects.insert(EffectOf(policy, result.caller)).second;
    if (is_new || policy.standing != Standing::kInherited) result.list.push_back(std::move(policy));
  }
  return result;
}

bool IsUnderAnyPolicy(db::Transaction& tx, const access::Caller& caller,
                      const Environment& environment) {
  return !ListPoliciesFor(tx, caller, environment.id).empty();
}

void RefuseToLiftPolicies(db::Transaction& tx, const access::Group& group) {
  const auto names_it = [&](const engine::ExpressionPart& part) {
    return part.kind == engine::ExpressionPart::Kind::kHasGroup &&
           FoldName(part.text) == FoldName(group.name);
  };
  for (const Environment& environment : ListEnvironments(tx)) {
    for (const Policy& policy : ListPolicies(tx, environment)) {
      if (policy.subject_id != group.id && std::ranges::none_of(policy.expression.parts, names_it))
        continue;
      throw Error(
          ErrorKind::kConflict,
          fmt::format(
              "the {} {} depends on the group `{}`, so deleting it could show what is hidden",
              KindName(policy.kind), policy.id.substr(0, 8), group.name),
          "revoke that first");
    }
  }
  for (const RecoverablePolicy& policy : ListRecoverablePolicies(tx)) {
    if (policy.group_id != group.id &&
        std::ranges::none_of(ParseExpression(policy.parsed).parts, names_it))
      continue;
    throw Error(ErrorKind::kConflict,
                fmt::format("a policy of the deleted table `{}` depends on the group `{}`, and the "
                            "table can still be brought back",
                            policy.table, group.name),
                "bring it back with `lakana table undrop` and revoke the policy, or wait until its "
                "snapshots have expired");
  }
}

bool CallerPolicies::HidesRows() const {
  return std::ranges::count(list, PolicyKind::kRowFilter, &Policy::kind) > 0;
}

std::optional<std::string> FindLostColumn(const Policy& policy,
                                          const std::vector<iceberg::Field>& fields) {
  if (policy.standing == Standing::kWaiting) {  // The policy's column ids are the deleted table's.
    const std::vector<engine::UsedField>& uses = policy.expression.uses;
    for (const engine::UsedField& use : uses) {
      if (iceberg::FindField(fields, use.column) == nullptr) return use.column;
    }
    return policy.column_name.empty() && !uses.empty() ? uses.front().column : policy.column_name;
  }
  if (policy.kind == PolicyKind::kColumnMask && FindById(fields, policy.column_id) == nullptr)
    return policy.column_name;
  for (const engine::UsedField& use : policy.expression.uses) {
    const iceberg::Field* field = FindById(fields, use.id);
    // The SQL still holds a member's name, so that must stay too.
    if (field == nullptr ||
        (!use.member.empty() && FoldColumn(field->name) != FoldColumn(use.member))) {
      return use.column;
    }
  }
  return std::nullopt;
}

std::string PolicySql(const Policy& policy, const access::Caller& caller,
                      const std::vector<iceberg::Field>& fields) {
  if (policy.lacks_columns) return "NULL";
  // A column may have got the name of a lambda's parameter, by a rename or in a copy. A lambda
  // around the whole expression then reads it under a name that nothing hides.
  std::map<std::string, std::string> aliases;
  std::string sql = Fill(policy, caller, [&](int id) {
    const std::string& name = FindById(fields, id)->name;
    if (!MayDeclareParameter(policy.expression, name)) return name;
    return aliases.emplace(fmt::format("__column{}", id), name).first->first;
  });
  for (const auto& [alias, name] : aliases)
    sql = fmt::format("list_transform([{}], lambda {}: ({}))[1]", engine::QuoteName(name), alias,
                      sql);
  return sql;
}

std::string CallerPolicies::Hash() const {
  if (list.empty()) return "";
  std::vector<std::string> hashes;
  hashes.reserve(list.size());
  for (const Policy& policy : list) hashes.push_back(Sha256(EffectOf(policy, caller)));
  std::ranges::sort(hashes);
  return Sha256(Join(hashes, ""));
}

}  // namespace lakana::catalog
