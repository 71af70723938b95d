// `lakana.yaml`, as it applies to one environment.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "project/keys/read_keys.h"
#include "project/manifest/manifest.h"

namespace lakana::project {

struct Config {
  struct Namespace {
    Defaults defaults;
    YamlNode place;
  };

  // Merges the defaults. The nearest namespace wins, then those above it, then the environment,
  // then the project.
  Defaults DefaultsFor(std::string_view asset) const;

  std::string repo;  // Empty if not set.
  std::string id;    // Empty if not set.
  Defaults defaults;
  std::map<std::string, Namespace> namespaces;  // By folded name.
  std::vector<std::string> required_fields;
  bool column_docs = false;
  std::vector<std::string> search_path;
  Variables variables;
  std::map<std::string, Job> jobs;
};

// Returns the first of `names` that the file has under `environments`, or "" if it has none or is
// broken.
std::string FindSection(std::string_view bytes, const std::vector<std::string>& names);

// Checks all of the file, other environments' parts too.
Config ReadConfig(std::string_view bytes, std::string_view environment, const Settings& settings,
                  Findings& findings);

}  // namespace lakana::project
