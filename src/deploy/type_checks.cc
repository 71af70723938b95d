#include "deploy/type_checks.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/json.h"
#include "deploy/compile_steps.h"
#include "deploy/pending_renames.h"
#include "project/manifest/asset_json.h"
#include "project/types/inference_key.h"
#include "project/types/type_check.h"
#include "records/last_build.h"
#include "tasks/source_build.h"

namespace lakana::deploy {
namespace {

// Returns the last version with the same rows and columns as `version`, by skipping over
// maintenance commits.
int64_t LastVersionAlike(db::Transaction& tx, const std::string& id, int64_t version) {
  while (tx.QueryOne(
      "SELECT 1 FROM commits WHERE object_id = ? AND version = ? AND is_maintenance = 1",
      {id, version + 1})) {
    ++version;
  }
  return version;
}

using project::Asset;
using project::Manifest;
using project::TypeFinding;

// Whether no file differs that could change the asset's columns: its own, those of the assets above
// it, and all that belong to no asset, since Python code may import or open them.
bool SameCode(const Manifest& then, const Manifest& now, size_t index) {
  if (then.files == now.files) return true;
  std::set<std::string> differing;
  for (const auto& [one, other] : {std::pair(&then, &now), std::pair(&now, &then)}) {
    for (const auto& [path, hash] : one->files) {
      const auto found = other->files.find(path);
      if (found == other->files.end() || found->second != hash) differing.insert(path);
    }
  }
  std::set<std::string> seen;
  for (std::vector<const Asset*> open = {&now.assets[index]}; !open.empty();) {
    const Asset& asset = *open.back();
    open.pop_back();
    if (differing.contains(asset.path) || differing.contains(asset.KeysPath())) return false;
    for (const std::string& parent : asset.parents) {
      const Asset* above = now.Find(parent);
      if (above != nullptr && seen.insert(parent).second) open.push_back(above);
    }
  }
  if (!now.assets[index].Is<project::PythonAsset>()) return true;
  for (const Manifest* manifest : {&then, &now}) {
    for (const Asset& asset : manifest->assets) {
      differing.erase(asset.path);
      differing.erase(asset.KeysPath());
    }
  }
  return std::ranges::all_of(differing, [](const std::string& path) {
    return path.ends_with(".md") || path.starts_with("checks/");
  });
}

std::vector<bool> FindCurrent(const query::Context& context, const Candidate& candidate,
                              const project::InferredSchemas& schemas) {
  const Manifest& manifest = candidate.compilation.manifest;
  std::map<size_t, records::LastBuild> builds;
  context.database.Read([&](db::Transaction& tx) {
    for (size_t i = 0; i < manifest.assets.size(); ++i) {
      if (!project::MustRunForColumns(manifest.assets[i], candidate.tree)) continue;
      const catalog::Object* table = schemas.Existing(manifest.assets[i].name);
      if (auto build = table != nullptr ? records::FindLastBuild(tx, *table) : std::nullopt) {
        build->inputs.erase(table->id);
        for (auto& [id, version] : build->inputs) version = LastVersionAlike(tx, id, version);
        builds[i] = std::move(*build);
      }
    }
  });
  std::vector<bool> current(manifest.assets.size());
  if (builds.empty()) return current;
  std::map<std::string, int64_t> versions;
  for (const catalog::Object& object : candidate.existing) versions[object.id] = object.version;
  const auto unmoved = [&](const auto& input) { return versions[input.first] == input.second; };
  const auto& deployed = candidate.deployment.current;
  records::Manifests manifests(context.store);
  for (const auto& [index, build] : builds) {
    if (!build.overrides.empty() || !std::ranges::all_of(build.inputs, unmoved)) continue;
    const Manifest* then = deployed && deployed->manifest_hash == build.manifest_hash
                               ? &candidate.deployed
                               : manifests.Find(build.manifest_hash);
    current[index] = then != nullptr && SameCode(*then, manifest, index);
  }
  return current;
}

// `mutex` guards the cache's map. Only one thread asks for any one source.
std::vector<iceberg::Field> RecallSample(const query::Context& context, const Asset& source,
                                         const std::vector<iceberg::Field>& table,
                                         CompileCache& cache, std::mutex& mutex) {
  std::unique_lock lock(mutex);
  CompileCache::Sample& sample = cache.samples[source.name];
  lock.unlock();
  if (std::string key = DumpJson(ToJson(source)) + project::KeyOfTable(table); key != sample.key) {
    try {
      sample.result = tasks::SampleSource(context, source, table);
    } catch (const Error& error) {
      context.cancel.Check();
      sample.result = error;
    }
    sample.key = std::move(key);
  }
  if (const auto* error = std::get_if<Error>(&sample.result)) throw Error(*error);
  return std::get<std::vector<iceberg::Field>>(sample.result);
}

}  // namespace

void CheckTypes(const query::Context& context, Candidate& candidate,
                project::InferredSchemas& schemas, SourceColumns sources, CompileCache* cache) {
  project::TypeCheckInput input{.tree = candidate.tree,
                                .previous = cache != nullptr ? cache->manifest : candidate.deployed,
                                .current = FindCurrent(context, candidate, schemas),
                                .sees_all = candidate.sees_all};
  std::mutex mutex;
  if (sources != SourceColumns::kAsLastBuilt) {
    input.sample_source = [&](const Asset& asset, const std::vector<iceberg::Field>& table) {
      if (sources != SourceColumns::kSampled) return std::vector<iceberg::Field>();
      return cache != nullptr ? RecallSample(context, asset, table, *cache, mutex)
                              : tasks::SampleSource(context, asset, table);
    };
  }
  candidate.compilation.types =
      project::CheckTypes(context, input, candidate.compilation.manifest, schemas);
}

std::vector<project::RefreshCapability> FindRefreshCapabilities(const query::Context& context,
                                                                const Candidate& candidate) {
  Manifest manifest = candidate.compilation.manifest;
  project::InferredSchemas schemas(context, candidate.existing);
  AssumeRenames(candidate, schemas);
  const project::TypeCheckInput input{.tree = candidate.tree,
                                      .previous = candidate.compilation.manifest,
                                      .current = FindCurrent(context, candidate, schemas),
                                      .sees_all = candidate.sees_all,
                                      .lists_capabilities = true};
  return project::CheckTypes(context, input, manifest, schemas).capabilities;
}

void NarrowTypesToRun(const query::Context& context, const Candidate& candidate,
                      const RunScope& scope, project::TypeReport& types) {
  using enum TypeFinding::Weight;
  const std::vector<bool>& selected = scope.selected;
  const Manifest& whole = candidate.compilation.manifest;
  const auto runs = [&](const TypeFinding& finding) {
    return selected.at(whole.IndexOf(finding.asset).value());
  };
  std::erase_if(types.findings,
                [&](const TypeFinding& f) { return f.weight == kAdvice && runs(f); });
  const auto blocks = [&](const TypeFinding& f) { return f.weight == kError && runs(f); };
  if (std::ranges::none_of(types.findings, blocks)) return;
  if (scope.overrides.empty() && !scope.full_refresh && std::ranges::count(selected, false) == 0)
    return;

  Manifest manifest = whole;
  project::OverrideVariables(scope.overrides, manifest.variables);
  project::InferredSchemas schemas(context, candidate.existing);
  AssumeRenames(candidate, schemas);
  std::vector<bool> current = FindCurrent(context, candidate, schemas);
  for (size_t i = 0; i < current.size(); ++i) {
    if (!scope.overrides.empty() || (scope.full_refresh && whole.assets[i].KeepsRows()))
      current[i] = false;
  }
  const project::TypeCheckInput input{.tree = candidate.tree,
                                      .previous = whole,
                                      .current = std::move(current),
                                      .selected = selected,
                                      .sees_all = candidate.sees_all};
  std::set<std::string> failing;
  for (const TypeFinding& finding :
       project::CheckTypes(context, input, manifest, schemas).findings) {
    if (finding.weight == kError) failing.insert(finding.asset);
  }
  for (TypeFinding& finding : types.findings) {
    if (blocks(finding) && !failing.contains(finding.asset))
      finding.Doubt("only in a plain run of the whole project, so this one goes on");
  }
}

}  // namespace lakana::deploy
