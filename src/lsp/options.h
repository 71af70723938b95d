// What the command line says about the instance that projects are checked against.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/settings.h"
#include "server/remote.h"

namespace lakana::lsp {

struct Options {
  Settings settings;
  std::string environment;
  std::optional<server::Remote> remote;
  std::optional<std::filesystem::path> data_folder;  // By default, each project's `.lakana`.
};

}  // namespace lakana::lsp
