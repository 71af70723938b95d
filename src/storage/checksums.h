// A table's file has the CRC-32 of its bytes in its name: `<stem>.crc<8 digits><ending>`. So
// whatever refers to the file vouches for its content, even a manifest that another engine has
// rewritten, and Iceberg's readers see nothing unusual. Another engine's files have no such name,
// and pass.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "storage/object_store.h"

namespace lakana::storage {

inline constexpr std::string_view kChecksumMark = ".crc";
inline constexpr std::size_t kChecksumDigits = 8;

// Both return the new key.
std::string PutWithChecksum(ObjectStore& store, std::string_view stem, std::string_view ending,
                            std::string_view bytes);
std::string AdoptWithChecksum(ObjectStore& store, std::string_view stem, std::string_view ending,
                              const std::filesystem::path& file);

bool HasChecksum(std::string_view name);

// The error for a file that `is` missing, or damaged in some way.
Error DamagedFile(std::string_view location, std::string_view is);

// Throws kCorrupt unless `file` has the checksum in `location`, if there is one. That takes a read
// of the whole file. `trusts_seal` spares it if nothing has written to a large file since the last
// one, and so misses only decay beneath the file system.
void RequireChecksum(const std::filesystem::path& file, std::string_view location,
                     bool trusts_seal = false);

// Like the store's Get and LocalPath, but a missing or damaged object is kCorrupt.
std::string GetWhole(ObjectStore& store, const std::string& key);

struct Expected {
  std::optional<std::int64_t> bytes;
  bool trusts_seal = false;
};
std::filesystem::path WholeFile(ObjectStore& store, const std::string& key,
                                const Expected& expected = {});

}  // namespace lakana::storage
