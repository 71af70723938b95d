#include "access/principals.h"

#include <fmt/format.h>

#include "access/audit.h"
#include "base/clock.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"

namespace lakana::access {
namespace {

std::vector<Principal> SelectPrincipals(db::Transaction& tx, std::string_view where,
                                        const db::Row& parameters = {}) {
  std::vector<Principal> principals;
  for (const db::Row& row :
       tx.Query(fmt::format("SELECT id, name, type, active, created_at FROM principals {} "
                            "ORDER BY name_key",
                            where),
                parameters)) {
    principals.push_back(
        {row[0].Text(), row[1].Text(), row[2].Text(), row[3].Integer() != 0, row[4].Integer()});
  }
  return principals;
}

template <typename Item>
Error NotFound(db::Transaction& tx, const Caller& by, std::string_view noun, std::string_view name,
               const std::vector<Item>& all) {
  std::vector<std::string> names;
  if (May(tx, by, Right::kManagePrincipal)) {
    for (const Item& item : all) names.push_back(item.name);
  }
  const std::string nearest = Suggest(name, names);
  return {ErrorKind::kNotFound, fmt::format("there is no {} `{}`", noun, name),
          nearest.empty() ? fmt::format("`lakana {} list` shows them", noun) : nearest};
}

}  // namespace

void CheckName(std::string_view name) {
  constexpr size_t kLongest = 128;
  if (name.empty() || EscapeControls(name) != name || Trim(name) != name ||
      CountCharacters(name) > kLongest) {
    throw Error(ErrorKind::kInvalid,
                fmt::format("`{}` can't be a name", EscapeControls(Prefix(name, kLongest))),
                "use 1 to 128 printable characters, with no space at either end");
  }
}

Principal CreatePrincipal(db::Transaction& tx, const Caller& by, std::string_view name,
                          std::string_view type) {
  CheckName(name);
  if (type != kUser && type != kServiceAccount) {
    throw Error(ErrorKind::kUsage, fmt::format("there is no type `{}`", type),
                "the types are user and service-account");
  }
  Principal principal{NewId(), std::string(name), std::string(type), true, NowMillis()};
  if (tx.Execute("INSERT INTO principals (id, name, name_key, type, active, created_at) "
                 "VALUES (?, ?, ?, ?, 1, ?) ON CONFLICT DO NOTHING",
                 {principal.id, name, FoldName(name), type, principal.created_at}) == 0) {
    throw Error(ErrorKind::kConflict, fmt::format("the principal `{}` already exists", name),
                "if it was deactivated, `lakana principal activate` brings it back");
  }
  Audit(tx, by, "principal.create", "", name, {{"type", type}});
  return principal;
}

std::vector<Principal> ListPrincipals(db::Transaction& tx) { return SelectPrincipals(tx, ""); }

Principal GetPrincipal(db::Transaction& tx, const Caller& by, std::string_view name) {
  const auto found = SelectPrincipals(tx, "WHERE name_key = ?", {FoldName(name)});
  if (found.empty()) throw NotFound(tx, by, "principal", name, ListPrincipals(tx));
  return found.front();
}

Principal SetActive(db::Transaction& tx, const Caller& by, std::string_view name, bool active) {
  Principal principal = GetPrincipal(tx, by, name);
  if (std::exchange(principal.active, active) == active) return principal;
  tx.Execute("UPDATE principals SET active = ? WHERE id = ?", {active ? 1 : 0, principal.id});
  tx.Execute("UPDATE tokens SET revoked_at = ? WHERE principal_id = ? AND revoked_at IS NULL",
             {NowMillis(), principal.id});
  KeepAnAdmin(tx, by);
  Audit(tx, by, active ? "principal.activate" : "principal.deactivate", "", principal.name);
  return principal;
}

Group CreateGroup(db::Transaction& tx, const Caller& by, std::string_view name) {
  CheckName(name);
  Group group{NewId(), std::string(name)};
  if (tx.Execute("INSERT INTO principal_groups (id, name, name_key) VALUES (?, ?, ?) "
                 "ON CONFLICT DO NOTHING",
                 {group.id, name, FoldName(name)}) == 0) {
    throw Error(ErrorKind::kConflict, fmt::format("the group `{}` already exists", name));
  }
  Audit(tx, by, "group.create", "", name);
  return group;
}

std::vector<Group> ListGroups(db::Transaction& tx) {
  std::vector<Group> groups;
  for (const db::Row& row : tx.Query("SELECT id, name FROM principal_groups ORDER BY name_key"))
    groups.push_back({row[0].Text(), row[1].Text()});
  return groups;
}

std::vector<Group> GroupsOf(db::Transaction& tx, const std::string& principal_id) {
  std::vector<Group> groups;
  for (const db::Row& row :
       tx.Query("SELECT g.id, g.name FROM group_members m JOIN principal_groups g "
                "ON g.id = m.group_id WHERE m.principal_id = ? ORDER BY g.name_key",
                {principal_id})) {
    groups.push_back({row[0].Text(), row[1].Text()});
  }
  return groups;
}

Group GetGroup(db::Transaction& tx, const Caller& by, std::string_view name) {
  const auto row =
      tx.QueryOne("SELECT id, name FROM principal_groups WHERE name_key = ?", {FoldName(name)});
  if (!row) throw NotFound(tx, by, "group", name, ListGroups(tx));
  return {(*row)[0].Text(), (*row)[1].Text()};
}

void DeleteGroup(db::Transaction& tx, const Caller& by, const Group& group) {
  const int64_t grants = tx.Execute("DELETE FROM grants WHERE subject_id = ?", {group.id});
  tx.Execute("DELETE FROM principal_groups WHERE id = ?", {group.id});
  KeepAnAdmin(tx, by);
  Audit(tx, by, "group.delete", "", group.name, {{"grants", grants}});
}

std::vector<Principal> ListMembers(db::Transaction& tx, const Group& group) {
  return SelectPrincipals(
      tx, "WHERE id IN (SELECT principal_id FROM group_members WHERE group_id = ?)", {group.id});
}

void AddMember(db::Transaction& tx, const Caller& by, const Group& group, const Principal& member) {
  if (tx.Execute(
          "INSERT INTO group_members (principal_id, group_id) VALUES (?, ?) ON CONFLICT DO NOTHING",
          {member.id, group.id}) == 0) {
    throw Error(ErrorKind::kConflict,
                fmt::format("`{}` is already in the group `{}`", member.name, group.name));
  }
  Audit(tx, by, "group.add_member", "", group.name, {{"principal", member.name}});
}

void RemoveMember(db::Transaction& tx, const Caller& by, const Group& group,
                  const Principal& member) {
  if (tx.Execute("DELETE FROM group_members WHERE principal_id = ? AND group_id = ?",
                 {member.id, group.id}) == 0) {
    throw Error(ErrorKind::kNotFound,
                fmt::format("`{}` is not in the group `{}`", member.name, group.name),
                "`lakana group members` shows who is");
  }
  KeepAnAdmin(tx, by);
  Audit(tx, by, "group.remove_member", "", group.name, {{"principal", member.name}});
}

void KeepAnAdmin(db::Transaction& tx, const Caller& by) {
  const auto admins = SelectPrincipals(
      tx,
      "WHERE active = 1 AND id IN (SELECT coalesce(m.principal_id, g.subject_id) FROM grants g "
      "LEFT JOIN group_members m ON m.group_id = g.subject_id "
      "WHERE g.object_id = ? AND g.granted = ?)",
      {kInstanceId, NameOf(Role::kAdmin)});
  if (admins.empty()) {
    throw Error(ErrorKind::kConflict, "the last admin can't be removed",
                "first give another principal the role ADMIN on the instance");
  }
  if (by.is_local && std::ranges::count(admins, kAdmin, &Principal::name) == 0) {
    throw Error(ErrorKind::kConflict,
                "`admin` must stay an admin: every command on an embedded instance acts as it");
  }
}

}  // namespace lakana::access
