// What an attempt wrote through the API, on its way to becoming its task's result.
#pragma once

#include <optional>
#include <vector>

#include "catalog/artifacts.h"
#include "catalog/publish.h"
#include "query/bind.h"

namespace lakana::run {

// Takes it out of the staged changes. REQUIRES: no token of the attempt writes any more.
std::optional<catalog::ObjectChange> TakeAttemptWrite(const query::Context& task);

// The rows that `write` added to `target`, or put in its place; and then `returned`, if given.
// They are stored again as any result is, so the asset's rules hold for them.
query::BoundQuery WrittenRows(const query::Context& task, const catalog::Object& target,
                              const catalog::ObjectChange& write,
                              const std::optional<query::BoundQuery>& returned);

// The versions that `write` added to the artifact `target`, oldest first.
std::vector<catalog::ArtifactVersion> UploadedVersions(const query::Context& task,
                                                       const catalog::Object& target,
                                                       const catalog::ObjectChange& write);

}  // namespace lakana::run
