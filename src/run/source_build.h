// Builds a source: its table, from the files that its path matches now.
#pragma once

#include "run/build_asset.h"

namespace lakana::run {

// What a build would now give as `StagedWrite::listing`. Opens no file.
std::string ListSourceFiles(const query::Context& context, const project::Asset& asset);

query::StagedWrite BuildSource(const query::Context& context, const Build& build,
                               const catalog::Object& target);

}  // namespace lakana::run
