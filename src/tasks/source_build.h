// Builds a source: its table, from the files that its path matches now.
#pragma once

#include "sources/file_set.h"
#include "storage/roots.h"
#include "tasks/build_asset.h"

namespace lakana::tasks {

// The instance's own files, here and in S3, which no source reads and no export writes.
storage::Roots PrivatePlaces(const query::Services& services);

// Calls `read` with the places that the context's sources may read. If a non-admin's deploy is why
// it is refused, the error says so.
void WithReach(const query::Context& context,
               const std::function<void(const sources::Reach&)>& read);

// What a build would now give as `StagedWrite::listing`. Opens no file.
std::string ListSourceFiles(const query::Context& context, const project::Source& source);

// A project::SourceSampler. It reads only local files, and only a few megabytes of them.
std::vector<iceberg::Field> SampleSource(const query::Context& context, const project::Asset& asset,
                                         const std::vector<iceberg::Field>& table);

write::StagedWrite BuildSource(const query::Context& context, const Build& build,
                               const project::Source& files, const catalog::Object& target);

}  // namespace lakana::tasks
