// Secrets: encrypted in the metadata database, and revealed only to a task or a venv's build.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "access/access.h"

namespace lakana::secrets {

// All that anyone may see of a secret.
struct Secret {
  std::string name;
  std::int64_t version = 0;
  std::int64_t created_at = 0;
  std::int64_t updated_at = 0;
  bool is_index_credential = false;  // Stays so after its index is removed.
};

// For a secret's name, or an index's. Throws kInvalid, without repeating what may be a value.
void CheckName(std::string_view name, std::string_view what);

std::vector<Secret> ListSecrets(db::Transaction& tx);
// Throws kNotFound.
Secret GetSecret(db::Transaction& tx, const std::string& name);
// Throws kConflict while an index uses it.
Secret RevokeSecret(db::Transaction& tx, const std::string& name);

// What needs the master key: LAKANA_SECRETS__MASTER_KEY, or else the one in `key_file`.
class Vault {
 public:
  Vault(db::Database& database, std::filesystem::path key_file)
      : database_(database), key_file_(std::move(key_file)) {}

  Secret Create(const access::Caller& by, const std::string& name, std::string_view value) const;
  Secret Rotate(const access::Caller& by, const std::string& name, std::string_view value) const;

  // Throws kForbidden for an index's credential.
  std::string RevealToTask(const std::string& name) const;
  std::string RevealToBuild(const std::string& name) const;

 private:
  Secret Store(const access::Caller& by, const std::string& name, std::string_view value,
               bool is_new) const;
  std::string Reveal(const std::string& name, bool to_task) const;

  db::Database& database_;
  std::filesystem::path key_file_;
};

}  // namespace lakana::secrets
