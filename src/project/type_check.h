// Binds every SQL asset, in order, against the columns that its inputs will have.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "project/inferred_schemas.h"
#include "project/manifest.h"
#include "project/tree.h"
#include "project/type_report.h"

namespace lakana::project {

struct TypeCheckInput {
  const Tree& tree;
  const Manifest& previous;  // What it inferred from the same SQL and inputs isn't bound again.
  // The assets whose table was built by the project as it is now, from the inputs as they are now.
  // It matters for those whose columns only running tells.
  std::vector<bool> current;
  std::vector<bool> selected;  // If given, the others' tables stay as they are.
  bool sees_all = true;        // Else an asset may have a table that the schemas don't show.
};

// Sets each asset's `inferred`, and leaves `schemas` as they will be after a run.
TypeReport CheckTypes(const query::Context& context, const TypeCheckInput& input,
                      Manifest& manifest, InferredSchemas& schemas);

// Whether only a run tells the asset's columns.
bool MustRunForColumns(const Asset& asset, const Tree& tree);

}  // namespace lakana::project
