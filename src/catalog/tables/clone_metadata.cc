#include "catalog/tables/clone_metadata.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "catalog/tables/table_files.h"

namespace lakana::catalog {

std::optional<std::string> MetadataCopyKey(const Object& table) {
  constexpr size_t kDigits = 32;
  if (table.metadata_key.empty() || table.metadata_key.starts_with(table.id)) return std::nullopt;
  // The copy keeps the file's number, so the table's first write outranks it.
  return fmt::format("{}/metadata/{:05}-{}.metadata.json", table.id,
                     MetadataNumber(table.metadata_key),
                     Sha256(table.metadata_key).substr(0, kDigits));
}

std::string MetadataInOwnFolder(storage::ObjectStore& store, const Object& table) {
  const std::optional<std::string> key = MetadataCopyKey(table);
  if (!key) return table.metadata_key;
  try {
    // Processes that race here write the same bytes.
    if (!store.Exists(*key)) {
      iceberg::TableMetadata metadata = LoadMetadata(store, table);
      OwnMetadata(store, table, metadata);
      store.Put(*key, iceberg::WriteMetadata(metadata));
      store.Flush({*key});
    }
    store.Reveal(*key);
    return *key;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kStorage) throw;
    LogWarning(fmt::format("some engines can't read `{}` yet: {}", table.name, error.message));
    return table.metadata_key;
  }
}

}  // namespace lakana::catalog
