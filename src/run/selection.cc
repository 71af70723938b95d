#include "run/selection.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error_code.h"
#include "base/text.h"
#include "project/manifest/graph.h"

namespace lakana::run {
namespace {

constexpr std::string_view kTagPrefix = "tag:";

// Returns a hint for a pattern that matches none of `names`.
std::string HintFor(const std::string& pattern, const std::vector<std::string>& names) {
  if (names.empty()) return "no asset has a tag";
  for (const std::string& name : names) {
    if (MatchesGlob(pattern + ".*", name)) return fmt::format("did you mean `{}.*`?", pattern);
    if (MatchesGlob("*." + pattern, name)) return fmt::format("did you mean `{}`?", name);
  }
  const std::string nearest = Suggest(pattern, names);
  return nearest.empty() ? "a pattern is an asset's name, with `*` for any text, or `tag:NAME`"
                         : nearest;
}

// A pattern with a slash is the path of a file or a folder, from the project's root.
bool IsSelectedBy(const std::string& pattern, const project::Asset& asset) {
  if (pattern.starts_with(kTagPrefix)) {
    return std::ranges::any_of(asset.descriptions.tags, [&](const std::string& tag) {
      return MatchesGlob(pattern, std::string(kTagPrefix) + tag);
    });
  }
  if (pattern.find('/') == kNoPosition) return MatchesGlob(pattern, asset.name);
  return MatchesGlob(pattern.ends_with('/') ? pattern + "*" : pattern + "/*", asset.path) ||
         MatchesGlob(pattern, asset.path) || MatchesGlob(pattern, asset.KeysPath());
}

std::vector<size_t> Matching(const project::Manifest& manifest, const std::string& pattern) {
  std::vector<size_t> matches;
  for (size_t i = 0; i < manifest.assets.size(); ++i) {
    if (IsSelectedBy(pattern, manifest.assets[i])) matches.push_back(i);
  }
  return matches;
}

Error MatchesNothing(const project::Manifest& manifest, const std::string& pattern) {
  Error error(ErrorKind::kNotFound, fmt::format("`{}` matches no asset", pattern));
  if (pattern.find_first_of(", ") != kNoPosition) {
    error.code = ErrorCode::kJoinedPatterns;
    error.hint = "repeat the option for each pattern";
    return error;
  }
  std::vector<std::string> candidates;
  for (const project::Asset& asset : manifest.assets) {
    if (!pattern.starts_with(kTagPrefix)) {
      candidates.push_back(pattern.find('/') == kNoPosition ? asset.name : asset.path);
      continue;
    }
    for (const std::string& tag : asset.descriptions.tags)
      candidates.push_back(std::string(kTagPrefix) + tag);
  }
  error.hint = HintFor(pattern, candidates);
  return error;
}

// Returns each asset's readers, including broken assets that only mention it. Those join a
// downstream selection, and so stop the run.
project::Edges PossibleReaders(const project::Manifest& manifest) {
  project::Edges parents = project::ParentsOf(manifest);
  for (size_t i = 0; i < parents.size(); ++i) {
    for (const std::string& name : manifest.assets[i].mentions) {
      if (const auto index = manifest.IndexOf(name)) parents[i].push_back(*index);
    }
  }
  return project::Reversed(parents);
}

void AddReachable(const project::Edges& edges, std::vector<size_t> pending,
                  std::vector<bool>& selected) {
  std::vector<bool> seen(edges.size());
  while (!pending.empty()) {
    const size_t node = pending.back();
    pending.pop_back();
    if (seen[node]) continue;
    seen[node] = true;
    selected[node] = true;
    pending.insert(pending.end(), edges[node].begin(), edges[node].end());
  }
}

// `+name` also has all that is upstream of it, and `name+` all that is downstream. A tag such as
// `c++` is first tried as it is.
std::vector<size_t> Expand(const project::Manifest& manifest, const std::string& pattern) {
  if (std::vector<size_t> exact = Matching(manifest, pattern); !exact.empty()) return exact;
  const bool upstream = pattern.starts_with('+');
  std::string bare = pattern.substr(upstream ? 1 : 0);
  const bool downstream = bare.ends_with('+');
  if (downstream) bare.pop_back();
  const std::vector<size_t> named = Matching(manifest, bare);
  if (named.empty()) throw MatchesNothing(manifest, bare.empty() ? pattern : bare);
  std::vector<bool> reached(manifest.assets.size());
  if (upstream) AddReachable(project::ParentsOf(manifest), named, reached);
  if (downstream) AddReachable(PossibleReaders(manifest), named, reached);
  std::vector<size_t> all;
  for (size_t i = 0; i < reached.size(); ++i) {
    if (reached[i]) all.push_back(i);
  }
  return all;
}

}  // namespace

bool MatchesGlob(std::string_view pattern, std::string_view name) {
  const std::string glob = FoldName(pattern);
  const std::string text = FoldName(name);
  const auto character = [&](size_t at) {
    return Prefix(std::string_view(text).substr(at), 1).size();
  };
  size_t g = 0;
  size_t after_star = std::string::npos;  // On a mismatch, the last `*` takes one more character.
  size_t star_end = 0;
  for (size_t t = 0; t < text.size();) {
    if (g < glob.size() && glob[g] == '*') {
      after_star = ++g;
      star_end = t;
    } else if (g < glob.size() && (glob[g] == '?' || glob[g] == text[t])) {
      t += glob[g++] == '?' ? character(t) : 1;
    } else if (after_star != std::string::npos) {
      g = after_star;
      t = star_end += character(star_end);
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', g) == std::string::npos;
}

std::vector<bool> SelectAssets(const project::Manifest& manifest, const Selection& selection) {
  if (manifest.assets.empty()) {
    throw Error(ErrorKind::kNotFound, "the project has no assets",
                "add one, such as assets/silver/orders.sql with a SELECT in it");
  }
  std::vector<bool> selected(manifest.assets.size(), selection.select.empty());
  std::vector<size_t> named;
  for (const std::string& pattern : selection.select) {
    for (const size_t index : Expand(manifest, pattern)) selected[named.emplace_back(index)] = true;
  }
  if (selection.upstream) AddReachable(project::ParentsOf(manifest), named, selected);
  if (selection.downstream) AddReachable(PossibleReaders(manifest), named, selected);
  for (const std::string& pattern : selection.exclude) {
    for (const size_t index : Expand(manifest, pattern)) selected[index] = false;
  }
  if (std::ranges::count(selected, true) == 0) {
    throw Error(ErrorKind::kNotFound, "`--exclude` leaves no asset to run");
  }
  return selected;
}

}  // namespace lakana::run
