// Reading a table: its live files, and SQL for their rows, less those that are deleted.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"
#include "storage/object_store.h"

namespace lakana {
class Cancellation;
namespace engine {
class Engine;
}
namespace iceberg {
struct Predicate;
}
}  // namespace lakana

namespace lakana::catalog {

// The `engine-name` in the summaries of snapshots whose new files we wrote.
inline constexpr const char* kEngineName = "lakana";

// All here reads the current snapshot. For another, pass metadata with its id and its schema's.

struct LiveFiles {
  std::vector<iceberg::ManifestEntry> data;  // Oldest first.
  std::vector<iceberg::ManifestEntry> deletes;
  bool skipped = false;  // Whether a predicate ruled out any.
};

// With `wanted`, only the data files that may hold a row which meets it.
LiveFiles ListFiles(storage::ObjectStore& store, const iceberg::TableMetadata& metadata,
                    const iceberg::Predicate* wanted = nullptr);

// Whether we wrote this file for this table. Once its snapshot has expired, that is unknown: false.
bool IsOurOwn(const iceberg::TableMetadata& metadata, const iceberg::ManifestEntry& entry);

struct ScanOptions {
  // If not the current schema's. Only their ids and types must be the table's.
  const std::vector<iceberg::Field>* fields = nullptr;
  // Adds each row's place: the BIGINTs `__file`, an index into the data files, and `__row`.
  bool places = false;
  // The rows will replace these files, so damage would pass into files with right checksums.
  bool is_for_rewrite = false;
};

// A SELECT of the rows in `files.data` that `files.deletes` leave. It fetches those data files and
// the delete files that apply to them. With no deletes, rows come in the files' order.
// Throws kInvalid, by name, for what we can't read correctly, and kCorrupt for a file that is
// outside the store, missing, or of another size or checksum. REQUIRES: with `places`, a data file.
std::string ScanFiles(storage::ObjectStore& store, const iceberg::TableMetadata& metadata,
                      const LiveFiles& files, const ScanOptions& options = {});

// Likewise, of all of them.
std::string ScanTable(storage::ObjectStore& store, const iceberg::TableMetadata& metadata,
                      const ScanOptions& options = {});

// Reads data files only where the snapshot has deletes.
std::int64_t CountRows(storage::ObjectStore& store, const iceberg::TableMetadata& metadata,
                       engine::Engine& engine, const Cancellation& cancel);

}  // namespace lakana::catalog
