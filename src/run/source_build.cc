#include "run/source_build.h"

#include "base/files.h"
#include "ingest/part.h"
#include "project/readers.h"
#include "python/cache_folder.h"
#include "sources/take.h"

namespace lakana::run {
namespace {

sources::Reach ReachOf(const query::Context& context) {
  const Settings& settings = context.settings;
  sources::Reach reach{settings.project_folder,
                       settings.team_worker,
                       settings.source_roots,
                       {context.key_file, context.scratch}};
  // Such as tables on another disk.
  for (const fs::directory_entry& entry : fs::directory_iterator(context.folder)) {
    if (std::error_code gone; entry.is_symlink(gone)) reach.forbidden.push_back(entry.path());
  }
  for (const fs::path& folder : query::PrivateFolders(context)) reach.forbidden.push_back(folder);
  if (const auto profiles = python::ProfileFolder()) reach.forbidden.push_back(*profiles);
  if (const auto cache = python::CacheRoot()) reach.forbidden.push_back(*cache);
  return reach;
}

}  // namespace

std::string ListSourceFiles(const query::Context& context, const project::Asset& asset) {
  const auto files = sources::OpenFileSet(sources::Pattern(asset.source_path), ReachOf(context));
  return sources::HashListing(files->List(context.cancel));
}

query::StagedWrite BuildSource(const query::Context& context, const Build& build,
                               const catalog::Object& target) {
  const project::Asset& asset = build.asset;
  const bool incremental = asset.materialization == project::Materialization::kIncremental;
  const sources::Source source{asset.source_path,   asset.path,
                               asset.read_options,  incremental && !build.full_refresh,
                               asset.evolve_schema, asset.partition_by};
  query::StagedWrite write =
      sources::TakeFiles(context, target, source, ReachOf(context), build.log);
  std::vector<std::string> names;
  for (const iceberg::Field& field : write.update.fields) {
    if (field.name != ingest::kFileColumn) names.push_back(field.name);
  }
  if (auto error = project::FindUndescribedColumns(asset, names)) throw std::move(*error);
  return write;
}

}  // namespace lakana::run
