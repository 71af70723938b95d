#include <fmt/format.h>

#include "base/error_code.h"
#include "base/hash.h"
#include "base/text.h"
#include "project/keys/python_arguments.h"
#include "project/read/python_cache.h"
#include "project/read/readers.h"
#include "python/dependencies/dependency_files.h"
#include "python/dependencies/lock.h"
#include "python/inspect.h"

namespace lakana::project {
namespace {

void ReadDeclaration(const ReadContext& context, const python::SourceFile& file,
                     const python::Declaration& declaration, Asset& asset,
                     std::vector<Error>& warnings) {
  Findings findings{declaration.problems};
  const auto source = std::make_shared<const YamlSource>(
      YamlSource{file.path, FindInvalidUtf8(file.bytes) ? "" : file.bytes});
  asset.descriptions.description = declaration.summary;
  const YamlNode said = ArgumentsAsYaml(declaration, source, findings);
  ReadKeys(said, context.config.DefaultsFor(asset.name), context.settings, asset, findings);
  for (const auto& [name, line] : declaration.variable_lines) {
    if (context.config.variables.contains(name)) {
      asset.variables.push_back(name);
      continue;
    }
    findings.errors.push_back(YamlNode{.line = line, .source = source}
                                  .Problem(fmt::format("there is no variable `{}`", name),
                                           HintForVariable(name, context.config.variables))
                                  .With(ErrorCode::kUnknownVariable));
  }
  PythonAsset& python = std::get<PythonAsset>(asset.kind);
  python.function = declaration.function;
  if (python.pure) asset.code_hash = Sha256(declaration.syntax);
  asset.line = std::max(declaration.line, 1);
  asset.problems = std::move(findings.errors);
  if (asset.problems.empty()) CheckRequirements(context.config, {}, asset);
  std::ranges::move(findings.warnings, std::back_inserter(warnings));
}

// Reads the declarations that the cache lacks.
void InspectChanged(const ReadContext& context, const std::vector<python::SourceFile>& files,
                    PythonCache& cache) {
  const auto hash_of = [&](const python::SourceFile& file) {
    return context.tree.files.at(file.path).hash;
  };
  std::vector<python::SourceFile> changed;
  for (const python::SourceFile& file : files) {
    if (cache.declarations[file.path].first != hash_of(file)) changed.push_back(file);
  }
  auto declarations = python::InspectAssets(changed, context.cancel);
  for (size_t i = 0; i < changed.size(); ++i)
    cache.declarations[changed[i].path] = {hash_of(changed[i]), std::move(declarations.at(i))};
}

std::string KeyOfLock(const ReadContext& context) {
  std::string key = "lock";
  for (const auto& [path, file] : context.tree.files) {
    if (path == python::kPyprojectPath || path == python::kLockPath || path == "uv.toml" ||
        path.starts_with(python::kWheelhouse))
      key += path + file.hash;
  }
  for (const secrets::Index& index : context.indexes) key += index.name + " " + index.url + " ";
  return key;
}

}  // namespace

std::vector<Error> CheckLock(const ReadContext& context) {
  const auto read = [&](const std::string& path) {
    return context.tree.files.contains(path) ? std::optional(context.tree.Read(path))
                                             : std::nullopt;
  };
  const auto check = [&](python::UvUse uv) {
    return python::CheckDependencies(read, context.indexes, context.settings, uv, context.cancel);
  };
  PythonCache* cache = context.python_cache;
  if (cache == nullptr) return check(python::UvUse::kAllowed);
  if (std::string key = KeyOfLock(context); key != cache->lock_key) {
    cache->lock_problems = check(python::UvUse::kNever);
    cache->lock_key = std::move(key);
  }
  return cache->lock_problems;
}

std::vector<Error> ReadPythonAssets(const ReadContext& context, const std::vector<Asset*>& assets) {
  std::vector<Error> warnings;
  if (assets.empty()) return warnings;
  std::vector<python::SourceFile> files;
  files.reserve(assets.size());
  for (const Asset* asset : assets) files.push_back({asset->path, context.tree.Read(asset->path)});

  // A problem found here applies to every Python asset.
  Findings shared;
  shared.Check([&] {
    PythonCache own;
    PythonCache& cache = context.python_cache != nullptr ? *context.python_cache : own;
    InspectChanged(context, files, cache);
    for (size_t i = 0; i < assets.size(); ++i) {
      ReadDeclaration(context, files[i], cache.declarations.at(files[i].path).second, *assets[i],
                      warnings);
    }
    shared.errors = CheckLock(context);
  });
  // Python code may open any file of its project, and would miss one that was left out.
  for (const Error& link : context.tree.links) {
    shared.errors.push_back(link);
    shared.errors.back().message = "a symbolic link can't be deployed with Python assets";
  }
  for (Asset* asset : assets)
    asset->problems.insert(asset->problems.end(), shared.errors.begin(), shared.errors.end());
  return warnings;
}

}  // namespace lakana::project
