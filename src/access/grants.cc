#include "access/grants.h"

#include <fmt/format.h>

#include "access/audit.h"
#include "access/id_prefix.h"
#include "access/principals.h"
#include "base/clock.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"

namespace lakana::access {
namespace {

std::vector<Grant> SelectGrants(db::Transaction& tx, std::string_view where,
                                const db::Row& parameters = {}) {
  std::vector<Grant> grants;
  for (const db::Row& row :
       tx.Query(fmt::format("SELECT g.id, subject_id, p.name, r.name, granted, kind, e.name, "
                            "object_name, g.created_at FROM grants g "
                            "LEFT JOIN principals p ON p.id = g.subject_id "
                            "LEFT JOIN principal_groups r ON r.id = g.subject_id "
                            "LEFT JOIN environments e ON e.id = g.environment_id "
                            "{} ORDER BY g.created_at, g.id",
                            where),
                parameters)) {
    grants.push_back({row[0].Text(), row[1].Text(), row[2].Text(), row[3].Text(), row[4].Text(),
                      ParseKind(row[5].Text()), row[6].Text(), row[7].Text(), row[8].Integer()});
  }
  return grants;
}

void RefuseWithoutEffect(std::string_view granted, Kind kind) {
  const auto spec = std::ranges::find(AllRights(), granted, &RightSpec::name);
  // CREATE_TABLE is allowed on a table, since people give a run its rights by granting CREATE_TABLE
  // and WRITE_TABLE "on the output".
  if (spec == AllRights().end() || kind <= spec->lowest || spec->right == Right::kCreateTable)
    return;
  throw Error(ErrorKind::kInvalid,
              fmt::format("{} has no effect on the kind {}", granted, NameOf(kind)),
              fmt::format("grant it with `--kind {}`", NameOf(spec->lowest)));
}

void AuditGrant(db::Transaction& tx, const Caller& by, std::string_view action,
                const Grant& grant) {
  Audit(tx, by, action, grant.environment, grant.object,
        {{grant.group.empty() ? "principal" : "group", grant.principal + grant.group},
         {grant.IsRole() ? "role" : "action", grant.granted},
         {"kind", NameOf(grant.kind)},
         {"id", grant.id}});
}

}  // namespace

bool Grant::IsRole() const {
  return std::ranges::any_of(AllRoles(), [&](Role role) { return NameOf(role) == granted; });
}

Grant CreateGrant(db::Transaction& tx, const Caller& by, const std::string& subject_id,
                  std::string_view granted, const Target& target) {
  RefuseWithoutEffect(granted, target.kind);
  const std::string id = NewId();
  if (tx.Execute("INSERT INTO grants (id, subject_id, object_id, granted, kind, environment_id, "
                 "object_name, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                 {id, subject_id, target.chain.back(), granted, NameOf(target.kind),
                  target.kind == Kind::kInstance ? "" : target.chain.at(1),
                  target.kind >= Kind::kNamespace ? target.name : "", NowMillis()}) == 0) {
    throw Error(ErrorKind::kConflict, "that grant already exists", "`lakana grant list` shows it");
  }
  Grant grant = SelectGrants(tx, "WHERE g.id = ?", {id}).at(0);
  AuditGrant(tx, by, "grant.create", grant);
  return grant;
}

std::vector<Grant> ListGrants(db::Transaction& tx) { return SelectGrants(tx, ""); }

std::vector<Grant> GrantsOf(db::Transaction& tx, const std::string& principal_id) {
  return SelectGrants(tx,
                      "WHERE subject_id = ? OR subject_id IN "
                      "(SELECT group_id FROM group_members WHERE principal_id = ?)",
                      {principal_id, principal_id});
}

std::vector<Grant> GrantsOn(db::Transaction& tx, const std::vector<std::string>& ids) {
  const std::string marks = Join(std::vector<std::string>(ids.size(), "?"), ", ");
  return SelectGrants(tx, fmt::format("WHERE g.object_id IN ({})", marks),
                      db::Row(ids.begin(), ids.end()));
}

Grant RevokeGrant(db::Transaction& tx, const Caller& by, std::string_view id) {
  Grant grant = PickById(ListGrants(tx), id, "grant");
  tx.Execute("DELETE FROM grants WHERE id = ?", {grant.id});
  KeepAnAdmin(tx, by);
  AuditGrant(tx, by, "grant.revoke", grant);
  return grant;
}

int64_t RevokeGrantsIn(db::Transaction& tx, const std::string& environment_id) {
  return tx.Execute("DELETE FROM grants WHERE environment_id = ?", {environment_id});
}

void RenameGrantsOn(db::Transaction& tx, const std::string& object_id, const std::string& name) {
  tx.Execute("UPDATE grants SET object_name = ? WHERE object_id = ?", {name, object_id});
}

}  // namespace lakana::access
