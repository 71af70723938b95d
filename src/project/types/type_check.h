// Binds every SQL asset, in order, against the columns that its inputs will have.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "project/files/tree.h"
#include "project/manifest/manifest.h"
#include "project/types/inferred_schemas.h"
#include "project/types/type_report.h"

namespace lakana::project {

// Is given the columns of a source's table. Returns those that the source keeps, and then those of
// some of its files. Returns none if it finds no file to read.
using SourceSampler =
    std::function<std::vector<iceberg::Field>(const Asset&, const std::vector<iceberg::Field>&)>;

struct TypeCheckInput {
  const Tree& tree;
  const Manifest& previous;  // What it inferred from the same SQL and inputs is reused.
  // Marks the assets whose table was built by the project as it is now, from the inputs as they are
  // now. It matters for assets whose columns can be found only by running them.
  std::vector<bool> current;
  std::vector<bool> selected;  // If given, the tables of unselected assets stay as they are.
  bool sees_all = true;        // If false, an asset may have a table that the schemas don't show.
  bool lists_capabilities = false;  // Whether to fill in the report's `capabilities`.
  // If set, sources are taken to have the columns that they declare or that their files have,
  // though other files may come before they run.
  SourceSampler sample_source;
};

// Sets each asset's `inferred`, and leaves `schemas` as they will be after a run.
TypeReport CheckTypes(const query::Context& context, const TypeCheckInput& input,
                      Manifest& manifest, InferredSchemas& schemas);

// Whether the asset's columns can be found only by running it.
bool MustRunForColumns(const Asset& asset, const Tree& tree);

}  // namespace lakana::project
