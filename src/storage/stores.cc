#include "storage/stores.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "storage/marker.h"
#include "storage/own_places.h"
#include "storage/s3_store.h"
#include "storage/sync_path.h"

namespace lakana::storage {
namespace {

std::string NormalizeS3Root(S3Path path) {
  while (path.key.ends_with('/')) path.key.pop_back();
  if (path.key.empty()) return "s3://" + path.bucket;
  for (const std::string& part : Split(path.key, '/')) {
    // Other engines parse a location as a URL.
    if (!part.empty() && part != "." && part != ".." &&
        part.find_first_of("#?%") == std::string::npos)
      continue;
    throw Error(ErrorKind::kInvalid, fmt::format("`{}` can't be a storage root", path.Url()),
                "leave out `#`, `?`, `%`, `//`, `.` and `..`: other engines misread them");
  }
  return path.Url();
}

}  // namespace

std::string NormalizeRoot(std::string_view root) {
  if (const auto path = S3Path::Parse(root)) return NormalizeS3Root(*path);
  const std::string_view folder = root.starts_with("file://") ? root.substr(7) : root;
  if (!folder.starts_with('/')) {
    throw Error(ErrorKind::kInvalid, fmt::format("`{}` can't be a storage root", root),
                "give an absolute path, or s3://BUCKET/PREFIX");
  }
  const fs::path path = fs::weakly_canonical(folder);
  return path.has_filename() ? path : path.parent_path();
}

bool IsLocalRoot(std::string_view root) { return root.starts_with('/'); }

Stores::Stores(StoreFolders folders, const Settings& settings)
    : folders_(std::move(folders)), settings_(settings) {
  const std::string& addressing = settings.s3_addressing;
  if (addressing == "auto" || addressing == "path" || addressing == "virtual") return;
  throw Error(ErrorKind::kUsage,
              fmt::format("LAKANA_STORAGE__S3_ADDRESSING can't be `{}`", addressing),
              "it takes auto, path or virtual");
}

Stores::~Stores() = default;

S3Client& Stores::s3() {
  std::call_once(s3_started_, [&] {
    s3_ = std::make_unique<S3Client>(settings_.s3_addressing, settings_.s3_retries);
    cache_ = std::make_unique<FileCache>(folders_.cache, settings_.cache_bytes);
  });
  return *s3_;
}

std::unique_ptr<ObjectStore> Stores::Open(const std::string& root, const Cancellation& cancel) {
  const auto path = S3Path::Parse(root);
  if (!path) return OpenLocalStore(root.empty() ? folders_.own_root : fs::path(root), root);
  S3Client& client = s3();
  return OpenS3Store(client, *cache_, *path, folders_.scratch, cancel);
}

void Stores::Claim(const std::string& root, const std::string& owner, const Cancellation& cancel) {
  const std::unique_ptr<ObjectStore> store = Open(root, cancel);
  // The marker is checked twice, since another process may be claiming the root right now.
  if (!store->Exists(kMarkerKey) && !store->List("").empty() && !store->Exists(kMarkerKey)) {
    throw Error(
        ErrorKind::kConflict, fmt::format("{} already holds files", root),
        "choose an empty storage root, because Lakana deletes any file in it that no table uses");
  }
  const std::optional<Marker> marker = ReadMarker(*store);
  if (marker && marker->owner != owner) {
    throw Error(ErrorKind::kConflict, fmt::format("another instance keeps its tables in {}", root),
                "choose another storage root");
  }
  if (IsLocalRoot(root)) {
    fs::create_directories(root);
    MakePrivate(root);
  }
  if (!marker) store->Put(kMarkerKey, owner);
  // Flush an existing marker too, since the process that wrote it may have died before flushing.
  store->Flush({kMarkerKey});
  if (IsLocalRoot(root)) SyncPathTo(root);
}

}  // namespace lakana::storage
