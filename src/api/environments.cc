#include "catalog/environments.h"

#include <fmt/format.h>

#include "access/audit.h"
#include "api/instance.h"
#include "api/placement.h"
#include "api/resources.h"
#include "catalog/artifacts.h"
#include "catalog/drop_environment.h"

namespace lakana::api {
namespace {

Json ToJson(db::Transaction& tx, const catalog::Environment& environment) {
  return {
      {"id", environment.id},
      {"name", environment.name},
      {"protected", catalog::IsProtected(tx, environment)},
      {"storage_root", environment.storage_root.empty() ? Json() : Json(environment.storage_root)}};
}

Response Create(const Call& call) {
  const std::string root = PrepareRoot(call, call.Text("storage_root"), call.cancel);
  Json body;
  call.database.Write([&](db::Transaction& tx) {
    const catalog::Environment created = catalog::CreateEnvironment(tx, call.Text("name"), root);
    access::Audit(tx, call.caller, "environment.create", created.name, created.name);
    body = ToJson(tx, created);
  });
  return {body};
}

Json List(db::Transaction& tx, const Call& call) {
  Json body = Json::array();
  for (const auto& environment : catalog::ListEnvironments(tx)) {
    if (catalog::Guard(tx, call.caller, environment).SeesEnvironment())
      body.push_back(ToJson(tx, environment));
  }
  return body;
}

template <bool Protect>
Json SetProtected(db::Transaction& tx, const Call& call) {
  const catalog::Environment& environment = call.environment;
  if (catalog::IsProtected(tx, environment) != Protect) {
    catalog::SetProtected(tx, environment, Protect);
    access::Audit(tx, call.caller, Protect ? "environment.protect" : "environment.unprotect",
                  environment.name, environment.name);
  }
  return ToJson(tx, environment);
}

Response Delete(const Call& call) {
  call.instance.ReapDeadRuns();
  Json body;
  call.database.Write([&](db::Transaction& tx) {
    if (const auto active = run::FindActiveRun(tx, call.environment)) {
      const std::string id = active->id.substr(0, 8);
      throw Error(ErrorKind::kConflict, fmt::format("run {} is still active in it", id),
                  fmt::format("wait for it, or stop it with `lakana runs cancel {} --env {}`", id,
                              call.environment.name));
    }
    body = ToJson(tx, call.environment);
    catalog::DropEnvironment(tx, call.caller, call.environment);
  });
  catalog::SweepArtifacts(call.database, call.store, call.settings);
  return {body};
}

}  // namespace

std::vector<Operation> EnvironmentOperations() {
  using enum access::Right;
  const Parameter name{"name", Parameter::Type::kText, true};
  const Needs manage = OnEnvironment(kManageEnvironment, "name");
  return {
      {"environments.create",
       "POST /environments",
       OnInstance(kManageEnvironment),
       {name, {"storage_root"}},
       Create},
      {"environments.list",
       "GET /environments",
       Needs(Needs::Scope::kEnvironments, kReadEnvironment),
       {},
       Reading<List>},
      {"environments.delete", "DELETE /environments/{name}", manage, {name}, Delete},
      {"environments.protect",
       "PUT /environments/{name}/protection",
       manage,
       {name},
       Writing<SetProtected<true>>},
      {"environments.unprotect",
       "DELETE /environments/{name}/protection",
       manage,
       {name},
       Writing<SetProtected<false>>},
  };
}

}  // namespace lakana::api
