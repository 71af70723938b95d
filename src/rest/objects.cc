// The code that tables and views share. Clients' own tests match the first words of these errors.
#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/names.h"
#include "catalog/rename.h"
#include "catalog/security/policies.h"
#include "records/renames.h"
#include "rest/call.h"

namespace lakana::rest {
namespace {

using access::Right;
using catalog::Object;
using catalog::ObjectKind;

std::string_view TitleOf(ObjectKind kind) {
  if (kind == ObjectKind::kArtifact) return "Artifact";
  return kind == ObjectKind::kView ? "View" : "Table";
}

TypedError NoSuchObject(const std::string& name, ObjectKind kind) {
  return {ErrorKind::kNotFound,
          kind == ObjectKind::kView ? "NoSuchViewException" : "NoSuchTableException",
          fmt::format("{} does not exist: {}", TitleOf(kind), name)};
}

TypedError AlreadyExists(std::string message) {
  return {ErrorKind::kConflict, "AlreadyExistsException", std::move(message)};
}

std::optional<Object> OfKind(std::optional<Object> object, ObjectKind kind) {
  return object && object->kind == kind ? std::move(object) : std::nullopt;
}

}  // namespace

std::string JoinName(const std::vector<std::string>& levels) {
  for (const std::string& level : levels) {
    if (level.find('.') == std::string::npos) continue;
    throw Error(ErrorKind::kInvalid,
                fmt::format("`{}` can't be a part of a name: it holds a dot", level),
                "give each level of a namespace by itself");
  }
  std::string name = Join(levels, ".");
  catalog::CheckNamespaceName(name);
  return name;
}

std::string JoinName(std::vector<std::string> levels, const std::string& leaf) {
  levels.push_back(leaf);
  std::string name = JoinName(levels);
  catalog::CheckTableName(name);
  return name;
}

std::string NameFromJson(const Json& identifier) {
  return JoinName(identifier.at("namespace"), identifier.at("name"));
}

std::string ExistingNamespace(const std::vector<std::string>& levels) {
  try {
    return JoinName(levels);
  } catch (const Error& error) {
    throw TypedError(ErrorKind::kNotFound, "NoSuchNamespaceException",
                     "Namespace does not exist: " + error.message);
  }
}

std::string Call::Namespace() const { return ExistingNamespace(levels); }

std::string Call::Name() const {
  try {
    return JoinName(levels, leaf);
  } catch (const Error& error) {
    throw NoSuchObject(error.message, kind);
  }
}

std::optional<Object> FindReadable(const Call& call, db::Transaction& tx, const std::string& name,
                                   ObjectKind kind) {
  const catalog::Guard guard = call.Guard(tx);
  std::optional<Object> object = call.Find(tx, name);
  if (!guard.MayOnObject(Right::kReadTable, name) && !catalog::HasStaged(tx, call.caller, name)) {
    if (!object && guard.MayOnObject(Right::kCreateTable, name)) return std::nullopt;
    // Engines first ask for `a.t.files` as a table, before they treat it as a part of `a.t`.
    const std::string parent = catalog::ParentName(name);
    if (guard.MayOnObject(Right::kReadTable, parent) && call.Find(tx, parent)) return std::nullopt;
    guard.RequireOnObject(Right::kReadTable, name);
  }
  return OfKind(std::move(object), kind);
}

Object GetReadable(const Call& call, db::Transaction& tx, const std::string& name,
                   ObjectKind kind) {
  std::optional<Object> object = FindReadable(call, tx, name, kind);
  if (!object) throw NoSuchObject(name, kind);
  RefuseUnderPolicy(call, tx, *object);
  return std::move(*object);
}

void RefuseUnderPolicy(const Call& call, db::Transaction& tx, const Object& object) {
  const catalog::CallerPolicies policies = catalog::PoliciesFor(tx, call.caller, object);
  // A worker stages an empty table for its task's engine to fill.
  if (!policies.Any() || catalog::HasStaged(tx, call.caller, object.name)) return;
  access::Denial denial(call.caller, Right::kReadTable, call.Guard(tx).ObjectTarget(object.name));
  denial.message = fmt::format(
      "`{}` is under a {} on `{}`, which can't be applied to the files that other engines read",
      call.caller.name, catalog::KindName(policies.list.front().kind), object.name);
  denial.hint = "query it with `lakana sql`, or use a principal that is under no policy on it";
  throw std::move(denial);
}

Object NewObject(const Call& call, db::Transaction& tx, const std::string& name, ObjectKind kind) {
  call.Guard(tx).RequireOnObject(Right::kCreateTable, name);
  RequireNamespace(call, tx, catalog::ParentName(name));
  if (const auto other = call.Find(tx, name)) {
    throw AlreadyExists(fmt::format("{}{} already exists: {}", TitleOf(other->kind),
                                    other->kind == kind ? "" : " with same name", name));
  }
  return catalog::FindOrNewObject(tx, call.environment, name, kind);
}

void Commit(const Call& call, const catalog::ChangeSet& changes,
            const std::function<void(db::Transaction&)>& recheck) {
  call.cancel.Check();
  call.database.Write([&](db::Transaction& tx) {
    recheck(tx);
    catalog::PublishOrStage(tx, call.caller, call.environment, changes);
  });
}

Json Page(const Call& call, const char* key, const std::vector<std::string>& names,
          const std::function<Json(const std::string&)>& to_json) {
  const auto& query = call.request.query;
  const bool is_paged = query.contains("pageToken") && query.contains("pageSize");
  const int64_t size = is_paged ? ParseInteger(query.at("pageSize")).value_or(0) : INT64_MAX;
  if (size <= 0) throw Error(ErrorKind::kInvalid, "`pageSize` must be a positive number");
  // A token is the last name that was given, so no page skips or repeats another.
  const std::string after = query.contains("pageToken") ? query.at("pageToken") : "";
  std::map<std::string, std::string> by_key;
  for (const std::string& name : names) by_key.emplace(FoldName(name), name);
  Json page;
  Json& items = page[key] = Json::array();
  for (auto next = by_key.upper_bound(after); next != by_key.end(); ++next) {
    if (std::ssize(items) == size) {
      page["next-page-token"] = std::prev(next)->first;
      break;
    }
    items.push_back(to_json(next->second));
  }
  return page;
}

Json ListObjects(const Call& call, ObjectKind kind) {
  const std::string space = call.Namespace();
  std::vector<std::string> names;
  call.database.Read([&](db::Transaction& tx) {
    RequireNamespace(call, tx, space);
    for (const Object& object : call.Guard(tx).VisibleObjects()) {
      if (object.kind == kind && FoldName(catalog::ParentName(object.name)) == FoldName(space))
        names.push_back(object.name.substr(object.name.rfind('.') + 1));
    }
  });
  return Page(call, "identifiers", names, [&](const std::string& name) {
    return Json{{"namespace", call.levels}, {"name", name}};
  });
}

Json ObjectExists(const Call& call, ObjectKind kind) {
  const std::string name = call.Name();
  call.database.Read([&](db::Transaction& tx) {
    const bool exists = call.Guard(tx).SeesObject(name)
                            ? OfKind(call.Find(tx, name), kind).has_value()
                            : FindReadable(call, tx, name, kind).has_value();
    if (!exists) throw NoSuchObject(name, kind);
  });
  return {};
}

// `purgeRequested` changes nothing: other tables may share the files, so maintenance removes them.
Json DropObject(const Call& call, ObjectKind kind) {
  const std::string name = call.Name();
  call.database.Write([&](db::Transaction& tx) {
    call.Guard(tx).RequireOnObject(Right::kDropTable, name);
    const auto object = OfKind(catalog::FindObject(tx, call.environment, name), kind);
    if (!object) throw NoSuchObject(name, kind);
    catalog::DropObject(tx, call.caller, call.environment, *object);
  });
  return {};
}

Json RenameObject(const Call& call, ObjectKind kind) {
  const std::string from = NameFromJson(call.body.at("source"));
  const std::string to = NameFromJson(call.body.at("destination"));
  call.database.Write([&](db::Transaction& tx) {
    catalog::RequireToRename(tx, call.caller, call.environment, from, to);
    const Object object = GetReadable(call, tx, from, kind);
    RequireNamespace(call, tx, catalog::ParentName(to));
    if (const auto other = call.Find(tx, to); other && other->id != object.id) {
      throw AlreadyExists(
          fmt::format("Cannot rename {} to {}. {} already exists", from, to, TitleOf(other->kind)));
    }
    records::RenameTable(tx, call.caller, call.environment, object, to);
  });
  return {};
}

}  // namespace lakana::rest
