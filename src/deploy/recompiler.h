// Compiles a project again after each edit, as CompileTree would, and reuses what it can.
#pragma once

#include <optional>

#include "deploy/compile_steps.h"

namespace lakana::deploy {

// It changes nothing, and starts no uv.
class Recompiler {
 public:
  explicit Recompiler(SourceColumns sources) : sources_(sources) {}
  Recompiler(const Recompiler&) = delete;
  Recompiler& operator=(const Recompiler&) = delete;

  // The files that Compile takes. The caller fills them in, and changes them.
  project::Tree& tree() { return candidate_.tree; }

  // REQUIRES: `context` and its catalog are those of the last call, unless ForgetCatalog came
  // between. After a failure, the candidate is empty.
  void Compile(const query::Context& context);

  // Call it before the context ends or its catalog changes, and when the project's name does.
  void ForgetCatalog() { schemas_.reset(); }
  // Call it when the files that a source reads have changed.
  void ForgetSamples() { cache_.samples.clear(); }

  const Candidate& candidate() const { return candidate_; }
  // The columns that each name will have after a run. REQUIRES: Compile has just succeeded.
  project::InferredSchemas& schemas() { return schemas_.value(); }
  // Returns what was last inferred for an asset, which may be broken now.
  const project::Inferred& LastInferred(const project::Asset& asset) const;

 private:
  // Moves the last compilation into the cache.
  void Remember();

  const SourceColumns sources_;
  Candidate candidate_;
  std::optional<project::InferredSchemas> schemas_;
  CompileCache cache_;
};

}  // namespace lakana::deploy
