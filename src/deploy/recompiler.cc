#include "deploy/recompiler.h"

#include <utility>

#include "deploy/pending_renames.h"

namespace lakana::deploy {

void Recompiler::Compile(const query::Context& context) {
  Remember();
  try {
    if (schemas_ && !HasPendingRenames(candidate_)) {
      schemas_->Clear();
    } else {
      schemas_.reset();
      ReadCatalog(context, candidate_);
      schemas_.emplace(context, candidate_.existing).ReadAhead(candidate_.deployed);
      if (cache_.manifest.compiler.empty()) cache_.manifest = candidate_.deployed;
    }
    CompileCandidate(context, candidate_, schemas_, sources_, &cache_);
  } catch (...) {
    candidate_.compilation = {};
    schemas_.reset();
    throw;
  }
}

void Recompiler::Remember() {
  project::Compilation last = std::exchange(candidate_.compilation, {});
  if (last.manifest.compiler.empty()) return;
  // Half-typed text leaves everything downstream without columns. Their keys still say when the
  // earlier ones hold, so those assets needn't be bound again once the text is whole.
  for (project::Asset& asset : last.manifest.assets) {
    if (!asset.inferred.columns.empty() || cache_.manifest.compiler != last.manifest.compiler)
      continue;
    if (const auto index = cache_.manifest.IndexOf(asset.name))
      asset.inferred = std::move(cache_.manifest.assets[*index].inferred);
  }
  cache_.manifest = std::move(last.manifest);
  cache_.had_project_errors = !last.project_errors.empty();
}

const project::Inferred& Recompiler::LastInferred(const project::Asset& asset) const {
  const project::Asset* old = cache_.manifest.Find(asset.name);
  return asset.inferred.columns.empty() && old != nullptr ? old->inferred : asset.inferred;
}

}  // namespace lakana::deploy
