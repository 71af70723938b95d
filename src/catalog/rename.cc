#include "catalog/rename.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "access/audit.h"
#include "access/grants.h"
#include "access/principals.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/former_names.h"
#include "catalog/names.h"
#include "catalog/publish.h"
#include "catalog/security/guard.h"
#include "catalog/security/renamed_policies.h"

namespace lakana::catalog {
namespace {

// A task's token covers only its own output, so a rename is judged by its principal's rights.
access::Caller WithoutTaskScope(access::Caller caller) {
  caller.task.reset();
  return caller;
}

bool RunsAdminsDeploy(db::Transaction& tx, const access::Caller& caller) {
  return caller.task && tx.QueryOne(
                            "SELECT 1 FROM runs r JOIN deploys d ON d.id = r.deploy_id "
                            "WHERE r.id = ? AND d.is_confined = 0",
                            {caller.task->run_id});
}

// Changes the name, and whatever else is stored under it. The version stays.
void MoveToName(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                const Object& object, const std::string& name) {
  PublishName(tx, object, NamespaceFor(tx, caller, environment, name).id, name);
  access::RenameGrantsOn(tx, object.id, name);
  access::Audit(tx, caller, fmt::format("{}.rename", KindName(object.kind)), environment.name,
                object.name, {{"id", object.id}, {"to", name}});
  if (FoldName(name) == FoldName(object.name)) return;
  NoteTableRename(tx, environment, object.name, name);
  MovePolicies(tx, environment, object.name, name);
  const db::Row keys = {FoldName(name), environment.id, FoldName(object.name)};
  tx.Execute(
      "INSERT INTO project_texts (environment_id, name_key, deployed, body) "
      "SELECT environment_id, ?, 0, body FROM project_texts "
      "WHERE environment_id = ? AND name_key = ? ON CONFLICT DO NOTHING",
      keys);
  tx.Execute("DELETE FROM project_texts WHERE environment_id = ? AND name_key = ? AND deployed = 0",
             {keys[1], keys[2]});
}

void ApplyTableRename(db::Transaction& tx, const access::Caller& caller,
                      const Environment& environment, const Object& object) {
  const std::string& from = object.renames.from;
  RequireToRename(tx, caller, environment, from, object.name);
  const std::optional<Object> old = FindObject(tx, environment, from);
  if ((old ? old->id != object.id : object.Exists()) || FindObject(tx, environment, object.name)) {
    throw Error(ErrorKind::kCommitConflict,
                fmt::format("another writer changed `{}` or `{}` meanwhile; nothing was written",
                            from, object.name),
                "try again");
  }
  if (old) return MoveToName(tx, caller, environment, *old, object.name);
  NoteTableRename(tx, environment, from, object.name);
  MovePolicies(tx, environment, from, object.name);
}

void ApplyColumnRenames(db::Transaction& tx, const access::Caller& caller,
                        const Environment& environment, const Object& table) {
  const std::vector<iceberg::ColumnRename>& renames = table.renames.columns;
  NoteColumnRenames(tx, environment, table.name, renames);
  RenameColumnsInPolicies(tx, environment, table);
  Json detail = {{"id", table.id}};
  std::map<std::string, std::string> texts;
  for (const iceberg::ColumnRename& rename : renames) {
    detail["columns"][rename.from] = rename.to;
    if (const auto row =
            tx.QueryOne("SELECT body FROM user_texts WHERE object_id = ? AND column_key = ?",
                        {table.id, FoldColumn(rename.from)})) {
      texts[rename.to] = (*row)[0].Text();
      SetUserText(tx, table, rename.from, std::nullopt);
    }
  }
  for (const auto& [column, text] : texts) SetUserText(tx, table, column, text);
  access::Audit(tx, caller, "table.rename_columns", environment.name, table.name, detail);
}

}  // namespace

void RequireToRename(db::Transaction& tx, const access::Caller& caller,
                     const Environment& environment, const std::string& from,
                     const std::string& to) {
  using enum access::Right;
  const access::Caller principal = WithoutTaskScope(caller);
  const Guard guard(tx, principal, environment);
  // Only a run may do this in a protected environment, which RequireOnObject enforces.
  const auto require = [&](access::Right right, const std::string& name) {
    caller.task ? access::Authorize(tx, principal, right, guard.ObjectTarget(name))
                : guard.RequireOnObject(right, name);
  };
  const bool is_trusted = RunsAdminsDeploy(tx, caller);
  if (!is_trusted) require(kDropTable, from);
  require(kReadTable, from);
  require(kCreateTable, to);
  const auto object = FindObject(tx, environment, from);
  if (!object || is_trusted) return;
  if (!caller.task && !PoliciesOn(tx, *object).empty()) {
    RequireToReuseName(
        tx, caller, environment, from,
        "a table that is made again under this name would have no row filter or mask");
  }
  RequireNoNewRights(tx, principal, guard.ObjectTarget(from).chain,
                     guard.NamespaceTarget(ParentName(to)));
}

void RequireToReuseName(db::Transaction& tx, const access::Caller& caller,
                        const Environment& environment, const std::string& table,
                        const std::string& hint) {
  const access::Caller principal = WithoutTaskScope(caller);
  const access::Target target = Guard(tx, principal, environment).ObjectTarget(table);
  if (access::May(tx, principal, access::Right::kManagePolicy, target) ||
      RunsAdminsDeploy(tx, caller)) {
    return;
  }
  access::Denial denial(principal, access::Right::kManagePolicy, target);
  denial.hint = hint;
  throw std::move(denial);
}

void RequireNoNewRights(db::Transaction& tx, const access::Caller& caller,
                        const std::vector<std::string>& before, const access::Target& after) {
  using enum access::Right;
  if (access::May(tx, caller, kManageGrant)) return;
  const std::vector<access::Grant> held = access::GrantsOn(tx, before);
  for (const access::Grant& grant : access::GrantsOn(tx, after.chain)) {
    const std::vector<access::Group> groups = access::GroupsOf(tx, grant.subject_id);
    for (const access::Right right : {kReadTable, kWriteTable, kMaintainTable, kManagePolicy}) {
      const auto gave_it = [&](const access::Grant& old) {
        return access::Gives(old.granted, right) &&
               (old.subject_id == grant.subject_id ||
                std::ranges::count(groups, old.subject_id, &access::Group::id) > 0);
      };
      if (!access::Gives(grant.granted, right) || std::ranges::any_of(held, gave_it)) continue;
      access::Denial denial(caller, kManageGrant, {});
      denial.hint = fmt::format(
          "in the namespace `{}`, someone would gain {} on the table; ask an admin to make or "
          "deploy this change",
          after.name, NameOf(right));
      throw std::move(denial);
    }
  }
}

Namespace NamespaceFor(db::Transaction& tx, const access::Caller& caller,
                       const Environment& environment, const std::string& name) {
  const std::string space = ParentName(name);
  if (!caller.task && !FindNamespace(tx, environment, space))
    Guard(tx, caller, environment).RequireOnNamespace(access::Right::kCreateNamespace, space);
  return EnsureNamespace(tx, caller, environment, space);
}

void RenameObject(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                  const Object& object, const std::string& name) {
  MoveToName(tx, caller, environment, object, name);
  PublishSameContent(tx, object);
}

void ApplyRenames(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                  const Object& object) {
  if (!object.renames.from.empty()) ApplyTableRename(tx, caller, environment, object);
  if (!object.renames.columns.empty()) ApplyColumnRenames(tx, caller, environment, object);
}

}  // namespace lakana::catalog
