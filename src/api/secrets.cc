// Secrets and package indexes, which belong to the instance. No operation returns a value.
#include "access/audit.h"
#include "api/resources.h"
#include "base/clock.h"
#include "secrets/indexes.h"
#include "secrets/vault.h"

namespace lakana::api {
namespace {

Json SecretToJson(const secrets::Secret& secret) {
  return {{"name", secret.name},
          {"version", secret.version},
          {"created_at", FormatTime(secret.created_at)},
          {"updated_at", FormatTime(secret.updated_at)},
          {"index_credential", secret.is_index_credential}};
}

Json SecretToJson(const secrets::Index& index) {
  return {{"name", index.name},
          {"url", index.url},
          {"credential_secret",
           index.credential_secret.empty() ? Json() : Json(index.credential_secret)}};
}

template <auto Method>
Response Store(const Call& call) {
  const secrets::Vault vault(call.database, call.key_file);
  return {SecretToJson((vault.*Method)(call.caller, call.Text("name"), call.Text("value")))};
}

template <auto Function>
Response ListSecrets(const Call& call) {
  Json body = Json::array();
  call.database.Read([&](db::Transaction& tx) {
    for (const auto& item : Function(tx)) body.push_back(SecretToJson(item));
  });
  return {body};
}

Json RevokeSecret(db::Transaction& tx, const Call& call) {
  const secrets::Secret secret = secrets::RevokeSecret(tx, call.Text("name"));
  access::Audit(tx, call.caller, "secret.revoke", "", secret.name);
  return SecretToJson(secret);
}

Json AddIndex(db::Transaction& tx, const Call& call) {
  const secrets::Index index{call.Text("name"), call.Text("url"), call.Text("credential_secret")};
  if (call.Has("credential_secret")) {
    // A build will send the secret to this address.
    access::Authorize(tx, call.caller, access::Right::kManageSecret);
    secrets::CheckName(index.credential_secret, "a secret");
  }
  Json body = SecretToJson(secrets::AddIndex(tx, index));
  access::Audit(tx, call.caller, "index.add", "", index.name,
                {{"url", body["url"]}, {"credential_secret", body["credential_secret"]}});
  return body;
}

Json RemoveIndex(db::Transaction& tx, const Call& call) {
  const secrets::Index index = secrets::RemoveIndex(tx, call.Text("name"));
  access::Audit(tx, call.caller, "index.remove", "", index.name);
  return SecretToJson(index);
}

Response GetIndex(const Call& call) {
  Json body;
  call.database.Read(
      [&](db::Transaction& tx) { body = SecretToJson(secrets::GetIndex(tx, call.Text("name"))); });
  return {body};
}

}  // namespace

std::vector<Operation> SecretOperations() {
  using enum access::Right;
  using secrets::Vault;
  const Parameter name{"name", Parameter::Type::kText, true};
  const Parameter value{"value", Parameter::Type::kText, true};
  const Parameter url{"url", Parameter::Type::kText, true};
  const Parameter credential{"credential_secret"};
  return {
      {"secrets.create",
       "POST /secrets",
       OnInstance(kManageSecret),
       {name, value},
       Store<&Vault::Create>},
      {"secrets.rotate",
       "PUT /secrets/{name}",
       OnInstance(kManageSecret),
       {name, value},
       Store<&Vault::Rotate>},
      {"secrets.list",
       "GET /secrets",
       OnInstance(kManageSecret),
       {},
       ListSecrets<secrets::ListSecrets>},
      {"secrets.revoke",
       "DELETE /secrets/{name}",
       OnInstance(kManageSecret),
       {name},
       Writing<RevokeSecret>},
      {"indexes.add",
       "POST /indexes",
       OnInstance(kManageIndex),
       {name, url, credential},
       Writing<AddIndex>},
      {"indexes.list",
       "GET /indexes",
       OnInstance(kManageIndex),
       {},
       ListSecrets<secrets::ListIndexes>},
      {"indexes.get", "GET /indexes/{name}", OnInstance(kManageIndex), {name}, GetIndex},
      {"indexes.remove",
       "DELETE /indexes/{name}",
       OnInstance(kManageIndex),
       {name},
       Writing<RemoveIndex>},
  };
}

}  // namespace lakana::api
