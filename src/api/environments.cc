#include "catalog/environments.h"

#include "api/resources.h"

namespace lakana::api {
namespace {

Json ToJson(const catalog::Environment& environment) {
  return {{"id", environment.id}, {"name", environment.name}};
}

Response Create(const Call& call) {
  Json body;
  call.database.Write([&](db::Transaction& tx) {
    body = ToJson(catalog::CreateEnvironment(tx, call.Text("name")));
  });
  return {body};
}

Response List(const Call& call) {
  Json body = Json::array();
  call.database.Read([&](db::Transaction& tx) {
    for (const auto& environment : catalog::ListEnvironments(tx))
      body.push_back(ToJson(environment));
  });
  return {body};
}

}  // namespace

std::vector<Operation> EnvironmentOperations() {
  using enum access::Right;
  return {
      {"environments.create",
       "POST /environments",
       OnInstance(kManageEnvironment),
       {{"name", Parameter::Type::kText, true}},
       Create},
      {"environments.list",
       "GET /environments",
       Needs(Needs::Scope::kEnvironments, kReadEnvironment),
       {},
       List},
  };
}

}  // namespace lakana::api
