#include "tasks/source_build.h"

#include <ranges>

#include "base/confinement.h"
#include "base/error_code.h"
#include "base/files.h"
#include "base/paths.h"
#include "ingest/packing/unpack.h"
#include "ingest/part.h"
#include "project/read/readers.h"
#include "python/cache_folder.h"
#include "records/deploy_records.h"
#include "sources/batch.h"
#include "sources/take.h"

namespace lakana::tasks {
namespace {

sources::Reach ReachOf(const query::Context& context) {
  const Settings& settings = context.settings;
  return {settings.project_folder, records::IsConfined(context), settings.source_roots,
          PrivatePlaces(context), &context.stores};
}

std::optional<sources::Keyed> KeyingOf(const Build& build) {
  const project::Asset& asset = build.asset;
  // The source itself refuses the changes of columns that `evolve_schema` doesn't allow.
  const write::WriteOptions options{.strategy = asset.WriteStrategy(build.terms),
                                    .rebuild = build.full_refresh,
                                    .partition_by = asset.partition_by};
  if (const auto* merge = asset.As<project::Merge>())
    return sources::Keyed{options,
                          merge->unique_key,
                          "",
                          {},
                          !merge->deletes.on_missing.empty(),
                          build.terms.shrinking};
  const auto* history = asset.As<project::History>();
  if (history == nullptr) return std::nullopt;
  return sources::Keyed{options,
                        history->unique_key,
                        history->changed_at,
                        asset.AddedColumns(),
                        !history->deletes.on_missing.empty(),
                        build.terms.shrinking};
}

}  // namespace

storage::Roots PrivatePlaces(const query::Services& services) {
  storage::Roots places{query::PrivateFolders(services)};
  std::vector<fs::path>& folders = places.folders;
  folders.insert(folders.end(), {services.key_file, services.scratch});
  // Links in the instance's folder may lead elsewhere, such as to tables on another disk.
  for (const fs::directory_entry& entry : fs::directory_iterator(services.folder)) {
    if (std::error_code gone; entry.is_symlink(gone)) folders.push_back(entry.path());
  }
  if (const auto profiles = python::ProfileFolder()) folders.push_back(*profiles);
  if (const auto cache = python::CacheRoot()) folders.push_back(*cache);
  for (fs::path& folder : folders) folder = ResolveLinks(folder);
  services.database.Read([&](db::Transaction& tx) {
    for (const std::string& root : catalog::ListStorageRoots(tx)) {
      if (const auto prefix = storage::S3Path::Parse(root)) places.prefixes.push_back(*prefix);
    }
  });
  return places;
}

void WithReach(const query::Context& context,
               const std::function<void(const sources::Reach&)>& read) {
  const sources::Reach reach = ReachOf(context);
  try {
    read(reach);
  } catch (Error& error) {
    // The places that the operator lists hold for an admin's deploy too.
    const std::string& listed =
        error.code == ErrorCode::kUnlistedHost ? context.settings.source_hosts : reach.roots;
    if (reach.needs_roots && listed.empty() && !context.settings.team_worker &&
        (error.code == ErrorCode::kOutsideSourceRoots || error.code == ErrorCode::kUnlistedHost)) {
      error.hint.insert(0, kConfinedHint);
    }
    throw;
  }
}

std::string ListSourceFiles(const query::Context& context, const project::Source& source) {
  const auto files = sources::OpenFileSet(sources::Pattern(source.pattern), ReachOf(context));
  return sources::HashListing(files->List(context.cancel).files);
}

std::vector<iceberg::Field> SampleSource(const query::Context& context, const project::Asset& asset,
                                         const std::vector<iceberg::Field>& table) {
  constexpr int64_t kSampleBytes = 4 << 20;
  constexpr int64_t kLargestFile = 256 << 20;
  constexpr size_t kMostFiles = 100;
  const project::Source& source = *asset.As<project::Source>();
  const sources::Pattern pattern(source.pattern);
  if (pattern.IsInS3()) return {};
  std::unique_ptr<sources::FileSet> files;
  std::vector<sources::ListedFile> listed;
  try {
    files = sources::OpenFileSet(pattern, ReachOf(context));
    listed = files->List(context.cancel).files;
  } catch (const Error&) {
    context.cancel.Check();  // The files may be within reach only where the project runs.
  }
  const TempDir folder(context.scratch);
  std::vector<ingest::Part> parts;
  int64_t bytes = 0;
  // The last files by name are usually the newest, and have any columns that were added.
  for (const sources::ListedFile& file : std::views::reverse(listed)) {
    if (file.size == 0 || bytes + file.size > (parts.empty() ? kLargestFile : kSampleBytes))
      continue;
    const fs::path copy = folder.path() / std::to_string(parts.size());
    if (!files->Fetch(file, copy, context.cancel)) continue;
    ingest::DecompressInPlace(copy, file.name, context.cancel);
    parts.insert(parts.begin(), ingest::Part{file.name, copy});
    bytes += file.size;
    if (parts.size() == kMostFiles) break;
  }
  if (parts.empty()) return {};
  std::vector<std::string> notes;
  ingest::DataFile like{.options = source.read_options, .options_file = asset.path};
  if (asset.KeepsRows()) like.table_columns = table;
  // A table that lacks a folder's column usually goes on without it.
  const auto may_add_folder = [&](const std::string& name) {
    return table.empty() || iceberg::FindField(table, name) != nullptr;
  };
  return sources::ReadBatch(context, std::move(like), asset.renamed_columns, parts, notes,
                            may_add_folder);
}

write::StagedWrite BuildSource(const query::Context& context, const Build& build,
                               const project::Source& files, const catalog::Object& target) {
  const project::Asset& asset = build.asset;
  const sources::Source source{files.pattern,         asset.path,
                               files.read_options,    asset.KeepsRows() && !build.full_refresh,
                               asset.evolve_schema,   asset.partition_by,
                               asset.renamed_columns, KeyingOf(build),
                               build.full_refresh};
  write::StagedWrite write;
  WithReach(context, [&](const sources::Reach& reach) {
    write = sources::TakeFiles(context, target, source, reach, build.log);
  });
  std::vector<std::string> names;
  for (const iceberg::Field& field : write.update.fields) {
    if (field.name != ingest::kFileColumn &&
        std::ranges::count(asset.AddedColumns(), field.name) == 0)
      names.push_back(field.name);
  }
  if (auto error = project::FindUndescribedColumns(asset, names)) throw std::move(*error);
  return write;
}

}  // namespace lakana::tasks
