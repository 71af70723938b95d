// The cases of `tests/<namespace>/<asset>.yaml`, as they are written.
#pragma once

#include <string>
#include <vector>

#include "base/formats/yaml.h"
#include "project/files/tree.h"
#include "project/findings.h"
#include "project/manifest/manifest.h"

namespace lakana::test_runner {

struct Case {
  const project::Asset* asset = nullptr;
  std::string name;
  Location place;
  std::vector<YamlNode> given;  // Each has a table's whole name as its key, and holds its rows.
  YamlNode expect;
  bool is_ordered = false;
  std::vector<YamlNode> variables;
  std::optional<YamlNode> now;
};

// Reads the cases of the `selected` assets. A file that belongs to no asset is reported only if all
// assets are selected.
std::vector<Case> ReadCases(const project::Tree& tree, const project::Manifest& manifest,
                            const std::vector<bool>& selected, project::Findings& findings);

// Whether `name`, from a case's `given`, is the table that the asset calls `input`. The asset may
// leave out the namespace of a table that the project doesn't know.
bool IsGivenFor(const std::string& name, const std::string& input);

}  // namespace lakana::test_runner
