#include "catalog/namespaces.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "access/audit.h"
#include "base/settings.h"
#include "base/text.h"
#include "catalog/names.h"
#include "rest/call.h"

namespace lakana::rest {
namespace {

using access::Right;
using Properties = std::map<std::string, std::string>;

// A task sees no namespaces, but an engine asks for the parents of its tables, whether or not they
// exist yet.
bool IsAboveTask(const access::TaskScope& task, const std::string& name) {
  const auto is_below = [prefix = FoldName(name) + "."](const std::string& key) {
    return key.starts_with(prefix);
  };
  return is_below(task.output) || std::ranges::any_of(task.inputs, is_below);
}

void RequireToChange(const Call& call, db::Transaction& tx, Right right, const std::string& name) {
  const catalog::Guard guard = call.Guard(tx);
  guard.RequireOnNamespace(right, name);
  if (!catalog::IsProtected(tx, call.environment)) return;
  access::Denial denial(call.caller, right, guard.NamespaceTarget(name));
  denial.message = fmt::format(
      "the environment `{}` is protected, so no other engine may change it", call.environment.name);
  denial.hint.clear();
  throw std::move(denial);
}

Properties PropertiesOf(db::Transaction& tx, const catalog::Namespace& space) {
  const auto row = tx.QueryOne("SELECT properties FROM namespaces WHERE id = ?", {space.id});
  if (!row) return {};
  return ParseJson((*row)[0].Text(), "a namespace's properties");
}

void SaveProperties(const Call& call, db::Transaction& tx, const catalog::Namespace& space,
                    Properties properties) {
  // A client may send back what it loaded, and the storage root may move.
  const auto location = properties.find("location");
  if (location != properties.end() && location->second == NamespaceLocation(call))
    properties.erase(location);
  const std::string text = DumpJson(properties);
  if (std::ssize(text) > call.settings.server_max_body_bytes)
    throw Error(ErrorKind::kTooLarge,
                "the namespace's properties are larger than a request may be");
  catalog::SetProperties(tx, space, text);
}

Json DescribeNamespace(const std::string& name, const Properties& properties) {
  return {{"namespace", Split(name, '.')}, {"properties", properties}};
}

Json List(const Call& call) {
  const auto given = call.request.query.find("parent");
  const bool has_parent = given != call.request.query.end() && !given->second.empty();
  // Some clients escape the separator twice.
  const std::string parent =
      has_parent ? ExistingNamespace(Split(ReplaceAll(given->second, "%1F", "\x1f"), '\x1f')) : "";
  std::vector<std::string> names;
  call.database.Read([&](db::Transaction& tx) {
    if (has_parent) RequireNamespace(call, tx, parent);
    for (const catalog::Namespace& space : call.Guard(tx).VisibleNamespaces()) {
      if (FoldName(catalog::ParentName(space.name)) == FoldName(parent))
        names.push_back(space.name);
    }
  });
  return Page(call, "namespaces", names,
              [](const std::string& name) { return Json(Split(name, '.')); });
}

Json CreateNamespace(const Call& call) {
  const std::string name = JoinName(call.body.at("namespace"));
  const auto properties = Member<Properties>(call.body, "properties").value_or(Properties());
  call.database.Write([&](db::Transaction& tx) {
    RequireToChange(call, tx, Right::kCreateNamespace, name);
    if (catalog::FindNamespace(tx, call.environment, name)) {
      throw TypedError(ErrorKind::kConflict, "AlreadyExistsException",
                       "Namespace already exists: " + name);
    }
    SaveProperties(call, tx, catalog::EnsureNamespace(tx, call.caller, call.environment, name),
                   properties);
  });
  return DescribeNamespace(name, properties);
}

Json LoadNamespace(const Call& call) {
  return call.database.Read([&](db::Transaction& tx) {
    const catalog::Namespace space = RequireNamespace(call, tx, call.Namespace());
    // A grant on a table inside the namespace reveals only the namespace's name.
    const catalog::Guard guard = call.Guard(tx);
    Properties properties;
    if (guard.MayOnNamespace(Right::kReadNamespace, space.name))
      properties = PropertiesOf(tx, space);
    if (guard.MayOnNamespace(Right::kCreateTable, space.name))
      properties.emplace("location", NamespaceLocation(call));
    return DescribeNamespace(space.name, properties);
  });
}

Json Exists(const Call& call) {
  call.database.Read([&](db::Transaction& tx) { RequireNamespace(call, tx, call.Namespace()); });
  return {};
}

Json Drop(const Call& call) {
  call.database.Write([&](db::Transaction& tx) {
    RequireToChange(call, tx, Right::kDropNamespace, call.Namespace());
    try {
      catalog::DropNamespace(tx, call.caller, call.environment,
                             RequireNamespace(call, tx, call.Namespace()));
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kConflict) throw;
      throw TypedError(error.kind, "NamespaceNotEmptyException", error.message);
    }
  });
  return {};
}

Json Update(const Call& call) {
  using Names = std::set<std::string>;
  const auto updates = Member<Properties>(call.body, "updates").value_or(Properties());
  const auto removals = Member<Names>(call.body, "removals").value_or(Names());
  for (const std::string& name : removals) {
    if (!updates.contains(name)) continue;
    throw TypedError(ErrorKind::kInvalid, "UnprocessableEntityException",
                     fmt::format("the property `{}` is both set and removed", name), 422);
  }
  Json json;
  call.database.Write([&](db::Transaction& tx) {
    RequireToChange(call, tx, Right::kCreateNamespace, call.Namespace());
    const catalog::Namespace space = RequireNamespace(call, tx, call.Namespace());
    Properties properties = PropertiesOf(tx, space);
    json["updated"] = json["removed"] = json["missing"] = Json::array();
    for (const std::string& name : removals)
      json[properties.erase(name) > 0 ? "removed" : "missing"].push_back(name);
    for (const auto& [name, value] : updates) {
      properties[name] = value;
      json["updated"].push_back(name);
    }
    SaveProperties(call, tx, space, properties);
    access::Audit(tx, call.caller, "namespace.update", call.environment.name, space.name);
  });
  return json;
}

}  // namespace

std::string NamespaceLocation(const Call& call) { return call.store.Location("new-tables"); }

catalog::Namespace RequireNamespace(const Call& call, db::Transaction& tx,
                                    const std::string& name) {
  if (call.caller.task && IsAboveTask(*call.caller.task, name)) return {"", name};
  const catalog::Guard guard = call.Guard(tx);
  if (guard.MayOnNamespace(Right::kCreateTable, name) ||
      guard.MayOnNamespace(Right::kCreateNamespace, name) ||
      guard.MayOnNamespace(Right::kReadNamespace, name)) {
    if (auto space = catalog::FindNamespace(tx, call.environment, name)) return std::move(*space);
  } else {
    for (catalog::Namespace& space : guard.VisibleNamespaces()) {
      if (FoldName(space.name) == FoldName(name)) return std::move(space);
    }
  }
  throw TypedError(ErrorKind::kNotFound, "NoSuchNamespaceException",
                   "Namespace does not exist: " + name);
}

std::vector<Route> NamespaceRoutes() {
  return {
      {"iceberg.list_namespaces", "GET", "namespaces", List},
      {"iceberg.create_namespace", "POST", "namespaces", CreateNamespace},
      {"iceberg.load_namespace", "GET", "namespaces/{namespace}", LoadNamespace},
      {"iceberg.namespace_exists", "HEAD", "namespaces/{namespace}", Exists},
      {"iceberg.drop_namespace", "DELETE", "namespaces/{namespace}", Drop},
      {"iceberg.update_namespace", "POST", "namespaces/{namespace}/properties", Update},
  };
}

}  // namespace lakana::rest
