// Secrets and package indexes.
#include <unistd.h>

#include <fmt/format.h>

#include "api/messages/secrets.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"

namespace lakana::cli {
namespace {

std::string ReadValue(const Session& session) {
  if (IsTerminal(STDIN_FILENO)) {
    throw Error(ErrorKind::kUsage,
                "a secret's value isn't read from a terminal, which would show it",
                "pipe it in, or redirect a file with `<`");
  }
  std::string value = session.ReadInput();
  if (value.ends_with('\n')) value.resize(value.size() - (value.ends_with("\r\n") ? 2 : 1));
  return value;
}

void ShowSecret(std::string_view done, const api::Secret& secret) {
  Print(fmt::format("{} the secret {}{}\n", done, secret.name,
                    secret.environment.empty() ? "" : " of " + secret.environment));
}

int StoreSecret(Session& session, decltype(api::kSecretsCreate) operation, std::string_view done) {
  const auto stored = session.Call(operation, {.value = ReadValue(session)});
  return session.Finish(stored, [&] {
    ShowSecret(done, stored.secret);
    for (const std::string& warning : stored.warnings) Say("warning: " + warning);
  });
}

int CreateSecret(Session& session) { return StoreSecret(session, api::kSecretsCreate, "Created"); }

int RotateSecret(Session& session) { return StoreSecret(session, api::kSecretsRotate, "Rotated"); }

int ListSecrets(Session& session) {
  const auto secrets = session.Call(api::kSecretsList);
  return session.Finish(secrets, [&] {
    TextTable table({"SECRET", "ENVIRONMENT", "FOR", "VERSION", "UPDATED"}, {3});
    for (const api::Secret& secret : secrets) {
      table.Add({secret.name, secret.environment.empty() ? "(all)" : secret.environment,
                 secret.index_credential ? "indexes" : "assets", WithThousands(secret.version),
                 TimeCell(secret.updated_at)});
    }
    Print(table.Render());
  });
}

int RevokeSecret(Session& session) {
  session.Confirm(fmt::format("Revoke the secret {}?", session.Text("name")));
  const auto secret = session.Call(api::kSecretsRevoke);
  return session.Finish(secret, [&] { ShowSecret("Revoked", secret); });
}

int AddIndex(Session& session) {
  if (!session.Has("url")) {
    throw Error(ErrorKind::kUsage, "`lakana index add` needs `--url`", "give the index's address");
  }
  const auto index = session.Call(api::kIndexesAdd);
  return session.Finish(index, [&] { Print("Registered the index " + index.name + "\n"); });
}

void PrintIndexes(const std::vector<api::Index>& indexes) {
  TextTable table({"INDEX", "URL", "CREDENTIAL"});
  for (const api::Index& index : indexes)
    table.Add({index.name, index.url, index.credential_secret});
  Print(table.Render());
}

int ListIndexes(Session& session) {
  const auto indexes = session.Call(api::kIndexesList);
  return session.Finish(indexes, [&] { PrintIndexes(indexes); });
}

int ShowIndex(Session& session) {
  const auto index = session.Call(api::kIndexesGet);
  return session.Finish(index, [&] { PrintIndexes({index}); });
}

int RemoveIndex(Session& session) {
  session.Confirm(fmt::format("Remove the index {}?", session.Text("name")));
  const auto index = session.Call(api::kIndexesRemove);
  return session.Finish(index, [&] { Print("Removed the index " + index.name + "\n"); });
}

}  // namespace

std::vector<Command> SecretCommands() {
  const Option name = Required("NAME", "Its name");
  const Option url =
      Value("--url", "URL", "Its address: HTTPS, unless it is on loopback. Required");
  const Option credential =
      Value("--credential-secret", "SECRET", "The secret that holds `user:password`, or a token");
  return {
      {"secret", "Keep secrets for Python assets, databases and package indexes",
       "lakana secret list"},
      {"secret create",
       "Store a secret from standard input; `--env` limits it to one environment",
       "lakana secret create api_key < key.txt",
       {name},
       CreateSecret},
      {"secret rotate",
       "Replace a secret's value from standard input; `--env` picks an environment's own secret",
       "lakana secret rotate api_key < key.txt",
       {name},
       RotateSecret},
      {"secret list",
       "List secrets, without their values; `--env` shows only those that it can use",
       "lakana secret list",
       {},
       ListSecrets},
      {"secret revoke",
       "Delete a secret; `--env` picks an environment's own secret",
       "lakana secret revoke api_key --yes",
       {name, Yes()},
       RevokeSecret},
      {"index", "Register private package indexes", "lakana index list"},
      {"index add",
       "Register a package index that projects may use",
       "lakana index add corp --url https://packages.example.com/simple --credential-secret corp",
       {name, url, credential},
       AddIndex},
      {"index list", "List registered indexes", "lakana index list", {}, ListIndexes},
      {"index show", "Show a registered index", "lakana index show corp", {name}, ShowIndex},
      {"index remove",
       "Unregister an index; its secret stays",
       "lakana index remove corp --yes",
       {name, Yes()},
       RemoveIndex},
  };
}

}  // namespace lakana::cli
