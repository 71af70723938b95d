// The two steps of CompileTree, of which Recompiler repeats the second.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "deploy/deploys.h"
#include "project/read/python_cache.h"
#include "project/types/inferred_schemas.h"

namespace lakana::deploy {

// What one compilation leaves for the next.
struct CompileCache {
  // The columns of a source's files, or why they can't be read.
  struct Sample {
    std::string key;  // Identifies the source's settings and its table's columns.
    std::variant<std::vector<iceberg::Field>, Error> result;
  };

  project::Manifest manifest;
  bool had_project_errors = false;
  project::PythonCache python;
  std::map<std::string, Sample> samples;  // By the source's name.
};

// Fills in what the catalog says of the candidate, which has its tree. Returns the bytes of the
// deployed manifest.
std::string ReadCatalog(const query::Context& context, Candidate& candidate);

// Fills in the candidate's compilation, and leaves `schemas` as they will be after a run. Without a
// `cache`, the deployed manifest serves as one.
void CompileCandidate(const query::Context& context, Candidate& candidate,
                      std::optional<project::InferredSchemas>& schemas, SourceColumns sources,
                      CompileCache* cache);

}  // namespace lakana::deploy
