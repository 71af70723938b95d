// The servers that `lakana login` has saved. sdk/lakana/_profiles.py reads the same file.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "server/remote.h"

namespace lakana::cli {

struct Profiles {
  std::string default_name;  // Empty if commands use the embedded instance.
  std::map<std::string, server::Remote> by_name;

  // None if there is no file. Throws kNoCredentials if it is damaged, or others may read it.
  static Profiles Load();
  // Replaces the file whole.
  void Save() const;
};

// Both checked and trimmed. Throws kUsage for the URL, and kNoCredentials for the token.
server::Remote MakeRemote(std::string_view url, std::string_view token);

// The server that the environment, `profile` or the default profile names, if any does.
std::optional<server::Remote> ChooseRemote(std::optional<std::string> profile);

}  // namespace lakana::cli
