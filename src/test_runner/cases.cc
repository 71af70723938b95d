#include "test_runner/cases.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "catalog/names.h"
#include "project/layout.h"

namespace lakana::test_runner {
namespace {

using project::Asset;

void ReadGiven(const YamlNode& given, Case& read) {
  const Asset& asset = *read.asset;
  std::vector<std::string> names = {asset.name};
  for (const project::Input& input : asset.inputs) names.push_back(input.name);
  std::set<std::string> seen;
  for (YamlNode table : given.Entries()) {
    table.key = catalog::UnquoteName(table.key);
    if (const auto whole = asset.whole_names.find(FoldName(table.key));
        whole != asset.whole_names.end())
      table.key = whole->second;
    if (!seen.insert(FoldName(table.key)).second)
      throw table.Problem(fmt::format("`{}` is given twice", table.key), "keep one");
    if (std::ranges::none_of(names, [&](auto& name) { return IsGivenFor(table.key, name); })) {
      const std::string nearest = Suggest(table.key, names);
      throw table.Problem(
          fmt::format("`{}` doesn't read `{}`", asset.name, table.key),
          nearest.empty() ? "give only the tables that its own file names" : nearest);
    }
    if (FoldName(table.key) == FoldName(asset.name) && !asset.KeepsRows() &&
        std::ranges::count(names, FoldName(asset.name), FoldName) == 1) {
      throw table.Problem(
          fmt::format("a run replaces `{}`, so its earlier rows don't matter", asset.name),
          "remove them");
    }
    read.given.push_back(std::move(table));
  }
}

void RequireAllInputs(const YamlNode& entry, const Case& read) {
  for (const project::Input& input : read.asset->inputs) {
    const auto gives = [&](const YamlNode& table) { return IsGivenFor(table.key, input.name); };
    if (FoldName(input.name) == FoldName(read.asset->name) ||
        std::ranges::any_of(read.given, gives))
      continue;
    throw entry.Problem(fmt::format("the case gives no rows for `{}`", input.name),
                        fmt::format("add them under `given`, or `{}: []` for none", input.name));
  }
}

Case ReadCase(const Asset& asset, const YamlNode& entry) {
  Case read{.asset = &asset, .place = {entry.source->path, entry.line}};
  if (entry.kind != YamlNode::Kind::kMap)
    throw entry.Problem("a case is a map with `name`, `given` and `expect`");
  for (const YamlNode& part : entry.items) {
    if (part.key == "name") {
      read.name = Trim(part.Text());
    } else if (part.key == "given") {
      ReadGiven(part, read);
    } else if (part.key == "expect") {
      read.expect = part;
    } else if (part.key == "ordered") {
      read.is_ordered = part.Boolean();
    } else if (part.key == "vars") {
      read.variables = part.Entries();
    } else if (part.key == "now") {
      read.now = part;
    } else {
      throw part.UnknownKey({"name", "given", "expect", "ordered", "vars", "now"});
    }
  }
  if (read.name.empty()) throw entry.Problem("the case needs a `name`", "say what it shows");
  if (read.expect.kind == YamlNode::Kind::kNull)
    throw entry.Problem("the case needs `expect`", "list the rows of the result, or `[]` for none");
  RequireAllInputs(entry, read);
  return read;
}

// A deploy has no use for the files of cases, so the tree may lack them.
std::set<std::string> ListTestFolder(const project::Tree& tree) {
  std::set<std::string> paths;
  if (!fs::is_directory(tree.root / "tests")) return paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(tree.root / "tests")) {
    const std::string path = entry.path().lexically_relative(tree.root);
    if (entry.is_regular_file() && path.find("/.") == kNoPosition) paths.insert(path);
  }
  return paths;
}

YamlNode ParseCaseFile(const project::Tree& tree, const std::string& path) {
  project::CheckTextSize(path, fs::file_size(tree.root / path));
  return ParseYaml({path, DecodeSource(ReadFile(tree.root / path), path)});
}

// Other tools keep YAML files under `tests/` too.
bool HoldsCases(const project::Tree& tree, const std::string& path) {
  bool expects = false;
  project::Findings().Check([&] {
    for (const YamlNode root = ParseCaseFile(tree, path); const YamlNode& entry : root.items)
      expects = expects || std::ranges::count(entry.items, "expect", &YamlNode::key) > 0;
  });
  return expects;
}

void ReadCaseFile(const project::Tree& tree, const std::string& path, const Asset& asset,
                  std::vector<Case>& cases, project::Findings& findings) {
  const Location start{path, 1};
  if (!asset.IsDuckDbSql() &&
      (!asset.Is<project::PythonAsset>() || asset.on_spark || asset.Is<project::Artifact>())) {
    throw Error(ErrorKind::kInvalid, start,
                fmt::format("`{}` can't have unit tests, which are for tables and views that "
                            "DuckDB or Polars computes",
                            asset.name),
                "give it checks instead");
  }
  // A case gives the tables that are missing.
  for (const Error& problem : asset.problems) {
    if (problem.kind != ErrorKind::kNotFound) throw Error(problem);
  }
  const YamlNode root = ParseCaseFile(tree, path);
  if (root.kind != YamlNode::Kind::kList && root.kind != YamlNode::Kind::kNull)
    throw Error(ErrorKind::kInvalid, start, "the file must be a list of cases",
                "start each with `- name:`");
  for (const YamlNode& entry : root.items)
    findings.Check([&] { cases.push_back(ReadCase(asset, entry)); });
}

}  // namespace

bool IsGivenFor(const std::string& name, const std::string& input) {
  return FoldName(name) == FoldName(input) ||
         (input.find('.') == kNoPosition && FoldName(name).ends_with("." + FoldName(input)));
}

std::vector<Case> ReadCases(const project::Tree& tree, const project::Manifest& manifest,
                            const std::vector<bool>& selected, project::Findings& findings) {
  std::vector<Case> cases;
  for (const std::string& path : ListTestFolder(tree)) {
    const std::string name = project::AssetTestedBy(path);
    if (name.empty() && std::ranges::count(path, '/') == 1 &&
        (path.ends_with(".yaml") || path.ends_with(".yml")) && HoldsCases(tree, path)) {
      findings.errors.emplace_back(ErrorKind::kInvalid, Location{path, 1},
                                   "these cases aren't in the folder of a namespace",
                                   "an asset's cases go in tests/NAMESPACE/NAME.yaml");
    }
    if (name.empty()) continue;
    if (const auto index = manifest.IndexOf(name)) {
      if (selected[*index])
        findings.Check([&] { ReadCaseFile(tree, path, manifest.assets[*index], cases, findings); });
    } else if (std::ranges::count(selected, false) == 0 && HoldsCases(tree, path)) {
      std::vector<std::string> names;
      names.reserve(manifest.assets.size());
      for (const Asset& asset : manifest.assets) names.push_back(asset.name);
      const std::string nearest = Suggest(name, names);
      findings.errors.emplace_back(ErrorKind::kInvalid, Location{path, 1},
                                   fmt::format("this tests `{}`, which is no asset", name),
                                   nearest.empty() ? "name the file after its asset" : nearest);
    }
  }
  return cases;
}

}  // namespace lakana::test_runner
