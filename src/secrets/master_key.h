// The key that seals secrets, with XChaCha20-Poly1305. Private to this folder.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace lakana::secrets {

class MasterKey {
 public:
  // The environment's, or else the file's. `may_create` makes a missing file.
  MasterKey(const std::filesystem::path& file, bool may_create);

  // The name is authenticated too, so that one secret's row can't pass for another's.
  std::string Seal(std::string_view name, std::string_view value) const;
  // Throws kFailed under another key, or for damaged text.
  std::string Open(std::string_view name, std::string_view sealed) const;

 private:
  std::string source_;  // For errors.
  std::string key_;
};

}  // namespace lakana::secrets
