#include "catalog/undrop.h"

#include <algorithm>

#include <fmt/format.h>

#include "access/audit.h"
#include "access/grants.h"
#include "base/formats/shell_word.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/names.h"
#include "catalog/publish.h"
#include "catalog/rename.h"
#include "catalog/roots/aftermath.h"
#include "catalog/security/guard.h"
#include "catalog/security/policies.h"
#include "catalog/staging.h"

namespace lakana::catalog {
namespace {

Json RowsToJson(const std::vector<db::Row>& rows) {
  Json all = Json::array();
  for (const db::Row& row : rows) {
    Json& values = all.emplace_back(Json::array());
    for (const db::Value& value : row) {
      values.push_back(value.IsNull()   ? Json()
                       : value.IsText() ? Json(value.Text())
                                        : Json(value.Integer()));
    }
  }
  return all;
}

// Returns `first`, followed by the values of a row that RowsToJson stored.
db::Row RowFromJson(db::Row first, const Json& values) {
  for (const Json& value : values) {
    first.push_back(value.is_null()     ? db::Value()
                    : value.is_string() ? db::Value(value.get<std::string>())
                                        : db::Value(value.get<int64_t>()));
  }
  return first;
}

Json ParseRecoverable(const db::Value& body) { return ParseJson(body.Text(), "a deleted table"); }

// A group may have been deleted since.
bool SubjectExists(db::Transaction& tx, const std::string& id) {
  return tx
      .QueryOne(
          "SELECT 1 FROM principals WHERE id = ? UNION ALL "
          "SELECT 1 FROM principal_groups WHERE id = ?",
          {id, id})
      .has_value();
}

int64_t RecoverPolicies(db::Transaction& tx, const Environment& environment, const Object& object,
                        const Json& policies) {
  // The table's own policies take the place of those that were kept for its copies or successor.
  tx.Execute("DELETE FROM kept_policies WHERE environment_id = ? AND object_id = ?",
             {environment.id, object.id});
  int64_t count = 0;
  for (const Json& policy : policies) {
    // A successor of the table may have taken the policy, with its id.
    count += tx.Execute(
        "INSERT INTO policies (id, object_id, principal_id, group_id, kind, column_id, "
        "column_name, expression, parsed, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        RowFromJson({NewId(), object.id}, policy));
  }
  return count;
}

}  // namespace

void KeepRecoverable(db::Transaction& tx, const Environment& environment, const Object& object) {
  const auto rows = [&](std::string_view sql) { return RowsToJson(tx.Query(sql, {object.id})); };
  const Json body = {
      {"object", ObjectToJson(object)},
      {"view_metadata", object.view_metadata},
      {"content_id", ContentIdOf(tx, object)},
      {"grants", rows("SELECT subject_id, granted FROM grants WHERE object_id = ?")},
      {"policies", rows("SELECT principal_id, group_id, kind, column_id, column_name, expression, "
                        "parsed, created_at FROM policies WHERE object_id = ?")},
      {"lifts", rows("SELECT origin_key, column_key FROM lifted_policies WHERE object_id = ?")},
      {"user_texts", rows("SELECT column_key, body FROM user_texts WHERE object_id = ?")},
      {"project_texts",
       RowsToJson(tx.Query("SELECT body FROM project_texts WHERE environment_id = ? "
                           "AND name_key = ?",
                           {environment.id, FoldName(object.name)}))}};
  tx.Execute("INSERT INTO recoverable_objects VALUES (?, ?, ?, ?)",
             {object.id, tx.Now(), object.metadata_key, DumpJson(body)});
}

std::vector<Recoverable> ListRecoverable(db::Transaction& tx, const Environment& environment) {
  std::vector<Recoverable> all;
  for (const db::Row& row :
       tx.Query("SELECT body, metadata_key, dropped_at, chain FROM recoverable_objects r "
                "JOIN dropped_objects d ON d.id = r.id WHERE environment_id = ? "
                "ORDER BY dropped_at DESC, name",
                {environment.id})) {
    Recoverable& each = all.emplace_back();
    each.object = ObjectFromJson(ParseRecoverable(row[0]).at("object"));
    each.object.metadata_key = row[1].Text();
    each.dropped_at = row[2].Integer();
    each.chain = ParseJson(row[3].Text(), "a dropped table's namespaces");
  }
  return all;
}

std::vector<Recoverable> ListRecoverableBy(db::Transaction& tx, const access::Caller& caller,
                                           const Environment& environment) {
  std::vector<Recoverable> all = ListRecoverable(tx, environment);
  std::erase_if(all, [&](const Recoverable& each) {
    return !access::May(tx, caller, access::Right::kDropTable,
                        {access::Kind::kNamespace, "", each.chain});
  });
  return all;
}

bool ExpireRecoverable(db::Transaction& tx, const Recoverable& dropped) {
  return tx.Execute("DELETE FROM recoverable_objects WHERE id = ? AND dropped_at = ?",
                    {dropped.object.id, dropped.dropped_at}) > 0;
}

std::vector<RecoverablePolicy> ListRecoverablePolicies(db::Transaction& tx) {
  std::vector<RecoverablePolicy> all;
  for (const db::Row& row : tx.Query("SELECT body FROM recoverable_objects ORDER BY dropped_at")) {
    const Json body = ParseRecoverable(row[0]);
    for (const Json& policy : body.at("policies")) {
      all.push_back({ObjectFromJson(body.at("object")).name,
                     policy.at(1).is_null() ? "" : policy.at(1).get<std::string>(), policy.at(6)});
    }
  }
  return all;
}

Recovery Undrop(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                const Recoverable& dropped) {
  const Object& object = dropped.object;
  const Guard guard(tx, caller, environment);
  guard.RequireOnObject(access::Right::kCreateTable, object.name);
  if (const auto other = FindObject(tx, environment, object.name)) {
    throw Error(ErrorKind::kConflict, fmt::format("`{}` exists again", other->name),
                fmt::format("first move that out of the way, with `lakana table rename {} NAME`",
                            ShellWord(other->name)));
  }
  // Its namespace may have been made again, with other grants.
  RequireNoNewRights(tx, caller, dropped.chain, guard.NamespaceTarget(ParentName(object.name)));

  const Json body = ParseRecoverable(
      tx.Query("SELECT body FROM recoverable_objects WHERE id = ?", {object.id}).at(0)[0]);
  tx.Execute(
      "INSERT INTO objects (id, environment_id, namespace_id, name, name_key, version, kind, "
      "metadata_key, view_sql, view_inputs, view_metadata, content_id, provenance_id) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {object.id, environment.id, NamespaceFor(tx, caller, environment, object.name).id,
       object.name, FoldName(object.name), object.version, KindName(object.kind),
       object.metadata_key, object.view_sql, DumpJson(object.view_inputs),
       body.at("view_metadata").get<std::string>(), body.at("content_id").get<std::string>(),
       object.provenance});
  tx.Execute("DELETE FROM dropped_objects WHERE id = ?", {object.id});
  // A write that began before the deletion must still fail.
  PublishSameContent(tx, object);
  NoteCommit(tx, environment, {{ObjectChange{object}}});

  Recovery recovery{.policies = RecoverPolicies(tx, environment, object, body.at("policies"))};
  const std::vector<Policy> policies = ListPolicies(tx, environment);
  for (const Json& lift : body.at("lifts")) {
    // A lift ends with its policy.
    if (std::ranges::count(policies, lift.at(0).get<std::string>(), OriginKey) > 0)
      tx.Execute("INSERT INTO lifted_policies VALUES (?, ?, ?)", RowFromJson({object.id}, lift));
  }
  for (const Json& text : body.at("user_texts"))
    tx.Execute("INSERT INTO user_texts VALUES (?, ?, ?)", RowFromJson({object.id}, text));
  for (const Json& text : body.at("project_texts")) {
    tx.Execute("INSERT INTO project_texts VALUES (?, ?, 0, ?) ON CONFLICT DO NOTHING",
               RowFromJson({environment.id, FoldName(object.name)}, text));
  }
  for (const Json& grant : body.at("grants")) {
    if (!SubjectExists(tx, grant.at(0))) continue;
    access::CreateGrant(tx, caller, grant.at(0), grant.at(1).get<std::string>(),
                        guard.ObjectTarget(object.name));
    ++recovery.grants;
  }
  access::Audit(tx, caller, fmt::format("{}.undrop", KindName(object.kind)), environment.name,
                object.name,
                {{"id", object.id}, {"grants", recovery.grants}, {"policies", recovery.policies}});
  return recovery;
}

}  // namespace lakana::catalog
