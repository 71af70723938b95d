// Which of a project's assets a run builds.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "project/manifest/manifest.h"

namespace lakana::run {

struct Selection {
  // Globs of names or of paths, or `tag:T`, each perhaps with a `+` before or after it. An empty
  // list selects every asset.
  std::vector<std::string> select;
  std::vector<std::string> exclude;
  bool upstream = false;
  bool downstream = false;
};

// `*` matches any text, including dots, and `?` matches one character. Case is ignored.
bool MatchesGlob(std::string_view pattern, std::string_view name);

// A flag for each asset. Throws kNotFound for a pattern that matches none, or if none is left.
std::vector<bool> SelectAssets(const project::Manifest& manifest, const Selection& selection);

}  // namespace lakana::run
