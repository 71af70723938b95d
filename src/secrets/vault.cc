#include "secrets/vault.h"

#include <algorithm>

#include <fmt/format.h>

#include "access/audit.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "secrets/master_key.h"

namespace lakana::secrets {
namespace {

constexpr size_t kLongestName = 64;
constexpr size_t kLongestValue = 64 << 10;

void CheckValue(std::string_view value) {
  if (Trim(value).empty()) {
    throw Error(ErrorKind::kInvalid, "the secret's value is empty", "give it on standard input");
  }
  if (value.size() > kLongestValue) {
    throw Error(ErrorKind::kTooLarge, "the secret's value is larger than 64 KiB");
  }
  if (FindInvalidUtf8(value)) {
    throw Error(ErrorKind::kInvalid, "the secret's value isn't UTF-8 text",
                "encode it first, as with `base64`");
  }
}

}  // namespace

void CheckName(std::string_view name, std::string_view what) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > kLongestName || !is_letter(name.front()) ||
      !std::ranges::all_of(name, is_allowed)) {
    throw Error(ErrorKind::kInvalid, fmt::format("{} can't have this name", what),
                "use up to 64 of a-z, 0-9, `_` and `-`, starting with a letter");
  }
}

std::vector<Secret> ListSecrets(db::Transaction& tx) {
  std::vector<Secret> all;
  for (const db::Row& row : tx.Query("SELECT name, version, created_at, updated_at, "
                                     "is_index_credential FROM secrets ORDER BY name")) {
    all.push_back({row[0].Text(), row[1].Integer(), row[2].Integer(), row[3].Integer(),
                   row[4].Integer() != 0});
  }
  return all;
}

Secret GetSecret(db::Transaction& tx, const std::string& name) {
  CheckName(name, "a secret");
  std::vector<std::string> names;
  for (const Secret& secret : ListSecrets(tx)) {
    if (secret.name == name) return secret;
    names.push_back(secret.name);
  }
  const std::string nearest = Suggest(name, names);
  throw Error(ErrorKind::kNotFound, fmt::format("there is no secret `{}`", name),
              nearest.empty() ? fmt::format("`lakana secret create {}` makes it", name) : nearest);
}

Secret RevokeSecret(db::Transaction& tx, const std::string& name) {
  Secret secret = GetSecret(tx, name);
  if (const auto index = tx.QueryOne(
          "SELECT name FROM package_indexes WHERE credential_secret = ? ORDER BY name", {name})) {
    throw Error(ErrorKind::kConflict,
                fmt::format("`{}` is the credential of the index `{}`", name, (*index)[0].Text()),
                "rotate it, or remove the index first");
  }
  if (const auto repo =
          tx.QueryOne("SELECT name FROM repos WHERE credential_secret = ? ORDER BY name", {name})) {
    throw Error(
        ErrorKind::kConflict,
        fmt::format("`{}` is the credential of the repository `{}`", name, (*repo)[0].Text()),
        "rotate it, or remove the repository first");
  }
  tx.Execute("DELETE FROM secrets WHERE name = ?", {name});
  return secret;
}

Secret Vault::Create(const access::Caller& by, const std::string& name,
                     std::string_view value) const {
  return Store(by, name, value, /*is_new=*/true);
}

Secret Vault::Rotate(const access::Caller& by, const std::string& name,
                     std::string_view value) const {
  return Store(by, name, value, /*is_new=*/false);
}

std::string Vault::RevealToTask(const std::string& name) const {
  return Reveal(name, /*to_task=*/true);
}

std::string Vault::RevealToBuild(const std::string& name) const {
  return Reveal(name, /*to_task=*/false);
}

Secret Vault::Store(const access::Caller& by, const std::string& name, std::string_view value,
                    bool is_new) const {
  CheckName(name, "a secret");
  CheckValue(value);
  bool is_first = false;
  database_.Read([&](db::Transaction& tx) {
    if (!is_new) GetSecret(tx, name);
    is_first = ListSecrets(tx).empty();
  });
  const MasterKey key(key_file_, /*may_create=*/is_first);
  const std::string sealed = key.Seal(name, value);
  Secret stored;
  database_.Write([&](db::Transaction& tx) {
    // All are under one key: with a second, no worker could read them all.
    if (const auto other = tx.QueryOne("SELECT name, sealed FROM secrets ORDER BY name LIMIT 1")) {
      key.Open((*other)[0].Text(), (*other)[1].Text());
    }
    const int64_t now = NowMillis();
    if (!is_new) {
      tx.Execute(
          "UPDATE secrets SET version = version + 1, updated_at = ?, sealed = ? WHERE name = ?",
          {now, sealed, name});
    } else if (tx.Execute("INSERT INTO secrets VALUES (?, 1, ?, ?, 0, ?) ON CONFLICT DO NOTHING",
                          {name, now, now, sealed}) == 0) {
      throw Error(ErrorKind::kConflict, fmt::format("the secret `{}` already exists", name),
                  "`lakana secret rotate` gives it a new value");
    }
    stored = GetSecret(tx, name);
    access::Audit(tx, by, is_new ? "secret.create" : "secret.rotate", "", name);
  });
  return stored;
}

std::string Vault::Reveal(const std::string& name, bool to_task) const {
  std::string sealed;
  database_.Read([&](db::Transaction& tx) {
    if (GetSecret(tx, name).is_index_credential && to_task) {
      throw Error(ErrorKind::kForbidden,
                  fmt::format("`{}` is a package index's credential, which no task may have", name),
                  "create another secret for the asset");
    }
    if (to_task && tx.QueryOne("SELECT 1 FROM repo_credentials WHERE name = ?", {name})) {
      throw Error(ErrorKind::kForbidden,
                  fmt::format("`{}` is a repository's credential, which no task may have", name),
                  "create another secret for the asset");
    }
    sealed = tx.Query("SELECT sealed FROM secrets WHERE name = ?", {name})[0][0].Text();
  });
  return MasterKey(key_file_, /*may_create=*/false).Open(name, sealed);
}

}  // namespace lakana::secrets
