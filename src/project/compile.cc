#include "project/compile.h"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "base/error_code.h"
#include "base/files.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "base/version.h"
#include "catalog/names.h"
#include "platform/parallel.h"
#include "project/keys/rename_keys.h"
#include "project/late_checks.h"
#include "project/layout.h"
#include "project/linker.h"
#include "project/read/external_tables.h"
#include "project/read/pure_code.h"
#include "project/read/readers.h"
#include "project/spark/spark_assets.h"

namespace lakana::project {
namespace {

void Append(std::vector<Error>& to, const std::vector<Error>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void SortByPlace(std::vector<Error>& errors) {
  std::ranges::stable_sort(errors, {}, [](const Error& error) {
    return error.location ? std::tuple(error.location->path, error.location->line)
                          : std::tuple<std::string, int>();
  });
}

std::string NameOf(const Config& config, const fs::path& root) {
  return config.repo.empty() ? root.filename().string() : config.repo;
}

// A misspelt namespace would otherwise lose its defaults in silence.
void WarnOfUnusedNamespaces(const Config& config, const Manifest& manifest,
                            std::vector<Error>& warnings) {
  std::set<std::string> used;
  for (const Asset& asset : manifest.assets) {
    std::string name = catalog::ParentName(FoldName(asset.name));
    while (!name.empty() && used.insert(name).second) name = catalog::ParentName(name);
  }
  for (const auto& [key, section] : config.namespaces) {
    if (used.contains(key)) continue;
    warnings.push_back(
        section.place.Problem(fmt::format("no asset is in the namespace `{}`", section.place.key),
                              Suggest(key, {used.begin(), used.end()})));
  }
}

}  // namespace

std::vector<Error> Compilation::AllErrors() const {
  std::vector<Error> errors = project_errors;
  Append(errors, stray_errors);
  std::set<std::string> seen;
  for (const Error& error : errors) seen.insert(error.Headline());
  for (const auto* assets : {&manifest.assets, &manifest.checked_inputs}) {
    for (const Asset& asset : *assets) {
      for (const Error& problem : asset.problems) {
        if (seen.insert(problem.Headline()).second) errors.push_back(problem);
      }
    }
  }
  for (const TypeFinding& finding : types.findings) {
    if (finding.weight == TypeFinding::Weight::kError &&
        seen.insert(finding.error.Headline()).second) {
      errors.push_back(finding.error);
    }
  }
  SortByPlace(errors);
  return errors;
}

std::vector<Error> Compilation::AllWarnings() const {
  std::vector<Error> all = warnings;
  for (const TypeFinding& finding : types.findings) {
    if (finding.weight != TypeFinding::Weight::kError) all.push_back(finding.error);
  }
  SortByPlace(all);
  return all;
}

std::string ProjectName(const fs::path& root) {
  Findings ignored;
  return NameOf(ReadConfig(ReadFile(root / kConfigFile), "", {}, ignored), root);
}

Compilation Compile(const CompileInput& input, const Settings& settings, engine::Engine& engine,
                    const Cancellation& cancel) {
  const Tree& tree = input.tree;
  Findings project{tree.problems, tree.warnings};
  Config config;
  if (tree.files.contains(kConfigFile)) {
    config = ReadConfig(tree.Read(kConfigFile), input.environment, settings, project);
  }
  Findings layout;
  Compilation result{.manifest = {NameOf(config, tree.root), std::string(Version())},
                     .project_errors = project.errors,
                     .warnings = project.warnings};
  Manifest& manifest = result.manifest;
  for (const auto& [path, file] : tree.files) {
    manifest.files.emplace(path, file.hash);
    if (auto warning = WarnIfStray(path)) result.warnings.push_back(std::move(*warning));
  }
  manifest.assets = FindAssets(tree, layout);
  manifest.external_tables = TakeExternalTables(tree, manifest.assets, layout);
  manifest.search_path = config.search_path;
  result.stray_errors = layout.errors;
  Append(result.warnings, layout.warnings);

  const auto if_ours = [&](const Manifest* other) {
    return other != nullptr && other->compiler == manifest.compiler ? other : nullptr;
  };
  ReadContext context{tree,   config, settings,     if_ours(input.previous),
                      engine, cancel, input.indexes};
  context.deployed = if_ours(input.deployed);
  context.python_cache = input.python_cache;
  context.tables = TableSearch(manifest, input.existing);
  manifest.variables = config.variables;
  for (const auto& [name, job] : config.jobs) manifest.jobs.push_back(job);
  Findings macros;
  context.same_definitions = ReadMacros(context, manifest, macros);
  context.definitions = manifest.Definitions();
  Append(result.project_errors, macros.errors);
  Append(result.warnings, macros.warnings);
  std::vector<std::vector<Error>> sql_warnings(manifest.assets.size());
  ParallelFor(manifest.assets.size(), UsableCores(), [&](size_t i) {
    Asset& asset = manifest.assets[i];
    if (asset.Is<SqlAsset>() && asset.problems.empty())
      sql_warnings[i] = ReadSqlAsset(context, asset);
  });
  for (const std::vector<Error>& warnings : sql_warnings) Append(result.warnings, warnings);
  std::vector<Asset*> python_assets;
  for (Asset& asset : manifest.assets) {
    if (!asset.problems.empty()) continue;
    MatchVariant(
        asset.kind, [](const SqlAsset&) { /* It was read above. */ },
        [&](const PythonAsset&) { python_assets.push_back(&asset); },
        [&](const Seed&) { Append(result.warnings, ReadSeed(context, asset)); },
        [&](const Source&) { Append(result.warnings, ReadSource(context, asset)); },
        [](const DatabaseSource&) { /* ReadSource gives an asset this kind. */ });
  }
  Append(result.warnings, ReadPythonAssets(context, python_assets));
  CheckSparkAssets(context, input.existing, manifest);
  Findings checks;
  ReadCheckFiles(context, input.existing, manifest, checks);
  ReadExpressionChecks(context, manifest);
  Append(result.stray_errors, checks.errors);
  Append(result.warnings, checks.warnings);
  CoverPureAssets(tree, manifest);
  // While `lakana.yaml` can't be read, errors about its missing variables would only bury the
  // cause.
  if (!project.errors.empty() && config.variables.empty()) {
    const auto follows = [](const Error& error) {
      return error.code == ErrorCode::kUnknownVariable;
    };
    std::erase_if(result.project_errors, follows);
    for (Asset& asset : manifest.assets) std::erase_if(asset.problems, follows);
  }
  if (python_assets.empty()) Append(result.warnings, tree.links);
  RefuseTangledRenames(manifest);
  MoveChecksToDescendants(manifest);
  LinkAssets(manifest, tree, input.existing);
  WarnOfUnusedNamespaces(config, manifest, result.warnings);
  SortByPlace(result.warnings);
  return result;
}

}  // namespace lakana::project
