#include "catalog/policies.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "access/principals.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/quote.h"

namespace lakana::catalog {
namespace {

using Part = engine::ExpressionPart;

// As the database spells them.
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

std::vector<Policy> Select(db::Transaction& tx, std::string_view condition, const std::string& id) {
  std::vector<Policy> policies;
  for (const db::Row& row :
       tx.Query(fmt::format("SELECT p.id, p.object_id, p.kind, p.group_id, "
                            "coalesce(p.group_id, p.principal_id), coalesce(g.name, u.name), "
                            "p.column_id, p.column_name, p.expression, p.parsed, p.created_at "
                            "FROM policies p LEFT JOIN principals u ON u.id = p.principal_id "
                            "LEFT JOIN principal_groups g ON g.id = p.group_id WHERE {} "
                            "ORDER BY p.created_at, p.id",
                            condition),
                {id})) {
    engine::ScalarExpression expression = ParseExpression(row[9].Text());
    policies.push_back({row[0].Text(), row[1].Text(),
                        ParseKind<PolicyKind>(kPolicyKinds, row[2].Text()), !row[3].IsNull(),
                        row[4].Text(), row[5].Text(), static_cast<int>(row[6].Integer()),
                        row[7].Text(), row[8].Text(), std::move(expression), row[10].Integer()});
  }
  return policies;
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

}  // namespace

std::string_view KindName(PolicyKind kind) {
  return kind == PolicyKind::kRowFilter ? "row filter" : "column mask";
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
}

std::vector<Policy> ListPolicies(db::Transaction& tx, const Environment& environment) {
  return Select(tx, "p.object_id IN (SELECT id FROM objects WHERE environment_id = ?)",
                environment.id);
}

std::vector<Policy> PoliciesOn(db::Transaction& tx, const Object& object) {
  // Every read of a table asks, and most have none.
  if (!tx.QueryOne("SELECT 1 FROM policies WHERE object_id = ? LIMIT 1", {object.id})) return {};
  return Select(tx, "p.object_id = ?", object.id);
}

CallerPolicies PoliciesFor(db::Transaction& tx, const access::Caller& caller,
                           const Object& object) {
  CallerPolicies policies{PoliciesOn(tx, object)};
  if (!policies.Any()) return policies;
  // A long run's caller may have joined a group since it began.
  policies.caller = caller;
  policies.caller.groups = access::GroupsOf(tx, caller.id);
  std::erase_if(policies.list, [&](const Policy& policy) {
    if (!policy.for_group) return policy.subject_id != caller.id;
    return std::ranges::count(policies.caller.groups, policy.subject_id, &access::Group::id) == 0;
  });
  return policies;
}

bool IsUnderAnyPolicy(db::Transaction& tx, const access::Caller& caller,
                      const Environment& environment) {
  return tx
      .QueryOne(
          "SELECT 1 FROM policies p JOIN objects o ON o.id = p.object_id WHERE o.environment_id = "
          "? "
          "AND (p.principal_id = ? OR p.group_id IN (SELECT group_id FROM group_members WHERE "
          "principal_id = ?)) LIMIT 1",
          {environment.id, caller.id, caller.id})
      .has_value();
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
}

bool CallerPolicies::HidesRows() const {
  return std::ranges::count(list, PolicyKind::kRowFilter, &Policy::kind) > 0;
}

std::optional<std::string> FindLostColumn(const Policy& policy,
                                          const std::vector<iceberg::Field>& fields) {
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
  return Fill(policy, caller, [&](int id) { return FindById(fields, id)->name; });
}

std::string CallerPolicies::Hash() const {
  if (list.empty()) return "";
  std::vector<std::string> hashes;
  hashes.reserve(list.size());
  for (const Policy& policy : list) {
    const std::string sql = Fill(policy, caller, [](int id) { return std::to_string(id); });
    hashes.push_back(Sha256(fmt::format("{} {}", policy.column_id, sql)));
  }
  std::ranges::sort(hashes);
  return Sha256(Join(hashes, ""));
}

}  // namespace lakana::catalog
