#include "catalog/clones.h"

#include <algorithm>

#include "base/ids.h"
#include "base/json.h"
#include "catalog/former_names.h"
#include "catalog/namespaces.h"
#include "catalog/security/guard.h"
#include "catalog/security/policies.h"

namespace lakana::catalog {
namespace {

using Ids = std::map<std::string, std::string>;  // Maps the source's ids to the clone's.

Contents ToContents(const std::vector<db::Row>& rows) {
  Contents contents;
  for (const db::Row& row : rows) contents.emplace(row[0].Text(), row[1].Text());
  return contents;
}

Ids CloneObjects(db::Transaction& tx, const access::Caller& caller, const Environment& source,
                 const Environment& clone) {
  Ids spaces;
  for (const Namespace& space : ListNamespaces(tx, source)) {
    const std::string& id = spaces[space.id] = EnsureNamespace(tx, caller, clone, space.name).id;
    tx.Execute(
        "UPDATE namespaces SET properties = (SELECT properties FROM namespaces WHERE id = ?) "
        "WHERE id = ?",
        {space.id, id});
  }
  Ids ids;
  for (const db::Row& row :
       tx.Query("SELECT id, namespace_id FROM objects WHERE environment_id = ?", {source.id})) {
    const std::string& id = ids[row[0].Text()] = NewId();
    tx.Execute(
        "INSERT INTO objects (id, environment_id, namespace_id, name, name_key, version, kind, "
        "metadata_key, view_sql, view_inputs, view_metadata, content_id, previous_key, "
        "provenance_id) "
        "SELECT ?, ?, ?, name, name_key, version, kind, metadata_key, view_sql, view_inputs, "
        "view_metadata, content_id, previous_key, provenance_id FROM objects WHERE id = ?",
        {id, clone.id, spaces.at(row[1].Text()), row[0]});
  }
  return ids;
}

// Copies each object's last commit and its lineage.
void CloneOrigins(db::Transaction& tx, const Environment& source, const Ids& ids) {
  for (const db::Row& row :
       tx.Query("SELECT o.id, o.version, c.inputs FROM objects o JOIN commits c ON c.object_id = "
                "o.id AND c.version = o.version WHERE o.environment_id = ?",
                {source.id})) {
    const Json before = ParseJson(row[2].Text(), "a commit's inputs");
    Json inputs = Json::object();
    for (const auto& [id, version] : before.items())
      inputs[ids.contains(id) ? ids.at(id) : id] = version;
    tx.Execute(
        "INSERT INTO commits (object_id, version, name, committed_at, principal_id, run_id, "
        "code_hash, inputs, policy_hash) SELECT ?, version, name, committed_at, principal_id, "
        "run_id, code_hash, ?, policy_hash FROM commits WHERE object_id = ? AND version = ?",
        {ids.at(row[0].Text()), DumpJson(inputs), row[0], row[1]});
  }
  for (const db::Row& row :
       tx.Query("SELECT object_id, input_id FROM lineage JOIN objects ON id = object_id "
                "WHERE environment_id = ? AND is_current = 1",
                {source.id})) {
    if (!ids.contains(row[1].Text())) continue;
    tx.Execute("INSERT INTO lineage (object_id, input_id, is_current) VALUES (?, ?, 1)",
               {ids.at(row[0].Text()), ids.at(row[1].Text())});
  }
}

// Copies the records that, besides the policies themselves, decide which policies a table inherits.
void CloneInheritance(db::Transaction& tx, const Environment& source, const Environment& clone,
                      const Ids& ids) {
  for (const db::Row& row :
       tx.Query("SELECT id FROM objects WHERE environment_id = ? AND id IN (SELECT object_id FROM "
                "lifted_policies)",
                {source.id})) {
    tx.Execute(
        "INSERT INTO lifted_policies SELECT ?, origin_key, column_key FROM lifted_policies "
        "WHERE object_id = ?",
        {ids.at(row[0].Text()), row[0]});
  }
  CopyFormerNames(tx, source, clone);
  for (const db::Row& row :
       tx.Query("SELECT id FROM kept_policies WHERE environment_id = ?", {source.id})) {
    tx.Execute(
        "INSERT INTO kept_policies SELECT ?, ?, table_name, ended_at, object_id, kind, "
        "principal_id, group_id, column_id, column_name, expression, parsed, created_at "
        "FROM kept_policies WHERE id = ?",
        {NewId(), clone.id, row[0]});
  }
}

}  // namespace

void RequireReadAll(db::Transaction& tx, const access::Caller& caller,
                    const Environment& environment) {
  constexpr auto kRead = access::Right::kReadTable;
  const Guard guard(tx, caller, environment);
  if (guard.MayOnEnvironment(kRead)) return;
  const auto may_read = [&](const Object& object) { return guard.MayOnObject(kRead, object.name); };
  if (!guard.SeesEnvironment() || !std::ranges::all_of(ListObjects(tx, environment), may_read))
    guard.RequireOnEnvironment(kRead);
}

void CloneCatalog(db::Transaction& tx, const access::Caller& caller, const Environment& source,
                  const Environment& clone) {
  const Ids ids = CloneObjects(tx, caller, source, clone);
  CloneOrigins(tx, source, ids);
  CloneInheritance(tx, source, clone, ids);
  for (const db::Row& row :
       tx.Query("SELECT id FROM objects WHERE environment_id = ? AND id IN "
                "(SELECT object_id FROM user_texts UNION SELECT object_id FROM policies)",
                {source.id})) {
    CopyDescriptionsAndPolicies(tx, {.id = row[0].Text()}, ids.at(row[0].Text()));
  }
  tx.Execute(
      "INSERT INTO project_texts (environment_id, name_key, deployed, body) "
      "SELECT ?, name_key, deployed, body FROM project_texts WHERE environment_id = ?",
      {clone.id, source.id});
  tx.Execute("INSERT INTO clones (environment_id, source_id, ancestry) VALUES (?, ?, ?)",
             {clone.id, source.id, DumpJson(AncestryOf(tx, source))});
  SaveBase(tx, clone);
}

void CopyDescriptionsAndPolicies(db::Transaction& tx, const Object& from,
                                 const std::string& to_id) {
  tx.Execute(
      "INSERT INTO user_texts (object_id, column_key, body) "
      "SELECT ?, column_key, body FROM user_texts WHERE object_id = ?",
      {to_id, from.id});
  for (Policy& policy : PoliciesOn(tx, from)) {
    if (policy.standing != Standing::kOwn) continue;
    policy.id = NewId();
    policy.object_id = to_id;
    InsertPolicy(tx, policy);
  }
}

std::string SourceIdOf(db::Transaction& tx, const Environment& environment) {
  const auto row =
      tx.QueryOne("SELECT source_id FROM clones WHERE environment_id = ?", {environment.id});
  return row ? (*row)[0].Text() : "";
}

std::vector<std::string> AncestryOf(db::Transaction& tx, const Environment& environment) {
  std::vector<std::string> names;
  if (const auto row =
          tx.QueryOne("SELECT ancestry FROM clones WHERE environment_id = ?", {environment.id})) {
    names = ParseJson((*row)[0].Text(), "a clone's sources");
  }
  names.insert(names.begin(), environment.name);
  return names;
}

Contents ContentsOf(db::Transaction& tx, const Environment& environment) {
  return ToContents(tx.Query("SELECT name_key, content_id FROM objects WHERE environment_id = ?",
                             {environment.id}));
}

Contents BaseOf(db::Transaction& tx, const Environment& clone) {
  return ToContents(tx.Query(
      "SELECT name_key, content_id FROM clone_objects WHERE environment_id = ?", {clone.id}));
}

std::map<std::string, std::string> RenamesSinceBase(db::Transaction& tx, const Environment& clone) {
  return ToContents(
      tx.Query("SELECT o.name_key, b.name_key FROM clone_objects b JOIN objects o ON o.id = "
               "b.object_id WHERE b.environment_id = ? AND o.name_key <> b.name_key",
               {clone.id}));
}

void SaveBase(db::Transaction& tx, const Environment& clone) {
  tx.Execute("DELETE FROM clone_objects WHERE environment_id = ?", {clone.id});
  tx.Execute(
      "INSERT INTO clone_objects (environment_id, name_key, content_id, object_id) "
      "SELECT environment_id, name_key, content_id, id FROM objects WHERE environment_id = ?",
      {clone.id});
}

}  // namespace lakana::catalog
