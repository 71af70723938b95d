#include "catalog/objects.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "access/audit.h"
#include "base/formats/shell_word.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/lineage.h"
#include "catalog/names.h"
#include "catalog/roots/unused_files.h"
#include "catalog/security/guard.h"
#include "catalog/security/policies.h"
#include "catalog/undrop.h"

namespace lakana::catalog {
namespace {

constexpr std::string_view kSelect =
    "SELECT id, name, version, kind, metadata_key, view_sql, view_inputs, view_metadata, "
    "(SELECT max(number) FROM collections), environment_id, provenance_id "
    "FROM objects WHERE environment_id = ? ";

// In the order of ObjectKind.
constexpr std::array<std::string_view, 3> kKinds = {"table", "view", "artifact"};

Object FromRow(const db::Row& row) {
  Object object{row[0].Text(),
                row[1].Text(),
                row[2].Integer(),
                static_cast<ObjectKind>(std::ranges::find(kKinds, row[3].Text()) - kKinds.begin()),
                row[4].Text(),
                row[5].Text()};
  object.next_collection = row[8].Integer() + 1;
  object.environment_id = row[9].Text();
  object.provenance = row[10].Text();
  if (object.IsView()) object.view_inputs = ParseJson(row[6].Text(), "a view's inputs");
  if (object.IsView()) object.view_metadata = row[7].Text();
  return object;
}

}  // namespace

std::string_view KindName(ObjectKind kind) { return kKinds.at(static_cast<size_t>(kind)); }

std::optional<Object> FindObject(db::Transaction& tx, const Environment& environment,
                                 std::string_view name) {
  const auto row =
      tx.QueryOne(fmt::format("{}AND name_key = ?", kSelect), {environment.id, FoldName(name)});
  return row ? std::optional(FromRow(*row)) : std::nullopt;
}

Object GetObject(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                 std::string_view name) {
  auto object = FindObject(tx, environment, name);
  if (!object) throw ObjectNotFound(tx, caller, environment, name);
  if (!object->IsArtifact()) return std::move(*object);
  throw Error(ErrorKind::kNotFound, fmt::format("`{}` is an artifact, not a table or a view", name),
              "a Python asset can take it as an input, and `lakana artifact` manages it");
}

Object GetArtifact(db::Transaction& tx, const access::Caller& caller,
                   const Environment& environment, std::string_view name) {
  auto object = FindObject(tx, environment, name);
  if (object && object->IsArtifact()) return std::move(*object);
  std::vector<std::string> names;
  for (const Object& other : Guard(tx, caller, environment).VisibleObjects()) {
    if (other.IsArtifact()) names.push_back(other.name);
  }
  const std::string nearest = Suggest(name, names);
  throw Error(ErrorKind::kNotFound, fmt::format("there is no artifact `{}`", name),
              nearest.empty() ? "`lakana artifact list` shows what exists" : nearest);
}

Object FindOrNewObject(db::Transaction& tx, const Environment& environment, std::string_view name,
                       ObjectKind kind) {
  CheckTableName(name);
  auto object = FindObject(tx, environment, name);
  if (!object) {
    return {.id = NewId(),
            .name = std::string(name),
            .kind = kind,
            .next_collection = NextCollection(tx),
            .environment_id = environment.id};
  }
  if (object->IsArtifact() == (kind == ObjectKind::kArtifact)) return std::move(*object);
  throw NameHeld(*object);
}

Error NameHeld(const Object& object) {
  const bool artifact = object.IsArtifact();
  return {ErrorKind::kConflict,
          fmt::format("the name `{}` is held by {} {}", object.name, artifact ? "an" : "a",
                      KindName(object.kind)),
          fmt::format("choose another name, or remove that with `lakana {}`",
                      artifact ? "artifact drop" : "table delete")};
}

std::vector<Object> ListObjects(db::Transaction& tx, const Environment& environment) {
  std::vector<Object> objects;
  for (const db::Row& row :
       tx.Query(fmt::format("{}ORDER BY name_key", kSelect), {environment.id})) {
    objects.push_back(FromRow(row));
  }
  return objects;
}

bool WasWrittenByHand(db::Transaction& tx, const Object& object) {
  return tx
      .QueryOne("SELECT 1 FROM commits WHERE object_id = ? AND version = ? AND run_id = ''",
                {object.id, object.version})
      .has_value();
}

Error ObjectNotFound(db::Transaction& tx, const access::Caller& caller,
                     const Environment& environment, std::string_view name) {
  std::vector<std::string> names;
  for (const Object& object : Guard(tx, caller, environment).VisibleObjects())
    names.push_back(object.name);
  std::string hint = Suggest(name, names);
  if (tx.QueryOne(
          "SELECT 1 FROM project_texts WHERE environment_id = ? AND name_key = ? AND deployed = 1",
          {environment.id, FoldName(name)})) {
    hint = fmt::format("it is an asset that isn't built yet: `lakana run --select {} --upstream`",
                       ShellWord(name));
  } else if (hint.empty()) {
    const bool sees_all =
        Guard(tx, caller, environment).MayOnEnvironment(access::Right::kReadNamespace);
    hint = names.empty() && sees_all ? "no table exists yet: `lakana run` builds the project's"
                                     : "`lakana table list` shows what exists";
  }
  return {ErrorKind::kNotFound, fmt::format("there is no table or view `{}`", name), hint};
}

void DropObject(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
                const Object& object) {
  Guard(tx, caller, environment).RequireOnObject(access::Right::kDropTable, object.name);
  Json detail = {{"id", object.id}};
  if (const size_t policies = PoliciesOn(tx, object).size()) {
    const access::Target target = Guard(tx, caller, environment).ObjectTarget(object.name);
    if (!access::May(tx, caller, access::Right::kManagePolicy, target)) {
      access::Denial denial(caller, access::Right::kManagePolicy, target);
      denial.hint =
          "it has row filters or masks; `lakana run --full-refresh` rebuilds an asset's table "
          "without deleting it";
      throw std::move(denial);
    }
    detail["policies"] = policies;
    KeepPolicies(tx, environment, object);
  }
  RecordDrop(tx, environment, object,
             Guard(tx, caller, environment).NamespaceTarget(ParentName(object.name)).chain);
  if (!object.IsArtifact()) KeepRecoverable(tx, environment, object);
  if (const int64_t grants = access::RevokeGrantsOn(tx, object.id)) detail["grants"] = grants;
  access::Audit(tx, caller, fmt::format("{}.drop", KindName(object.kind)), environment.name,
                object.name, detail);
  tx.Execute("DELETE FROM objects WHERE id = ?", {object.id});
  tx.Execute("DELETE FROM project_texts WHERE environment_id = ? AND name_key = ? AND deployed = 0",
             {environment.id, FoldName(object.name)});
}

}  // namespace lakana::catalog
