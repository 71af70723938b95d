#include "storage/checksums.h"

#include <fcntl.h>
#include <zlib.h>

#include <array>

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"

namespace lakana::storage {
namespace {

uLong Crc(std::string_view bytes, uLong so_far = 0) {
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

uLong CrcOfFile(const fs::path& path) {
  const Fd file = OpenFile(path, O_RDONLY);
  std::array<char, 32 << 10> buffer{};
  uLong crc = 0;
  while (const size_t got = ReadSome(file.get(), buffer.data(), buffer.size(), path.native()))
    crc = Crc({buffer.data(), got}, crc);
  return crc;
}

std::string Digits(uLong crc) { return fmt::format("{:08x}", crc); }

// Empty if it has none.
std::string_view ChecksumIn(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  const size_t mark = name.rfind(kChecksumMark);
  if (mark == std::string_view::npos) return {};
  name.remove_prefix(mark + kChecksumMark.size());
  if (name.find_first_not_of("0123456789abcdef") != kChecksumDigits) return {};
  return name.substr(0, kChecksumDigits);
}

void RequireCrc(uLong crc, std::string_view location) {
  if (Digits(crc) != ChecksumIn(location))
    throw DamagedFile(location, "damaged: it doesn't match the checksum in its name");
}

// The damage may be only in a cached copy.
template <typename Read>
auto ReadWhole(ObjectStore& store, const std::string& key, const Read& read) {
  for (bool is_first = true;; is_first = false) {
    try {
      return read();
    } catch (const Error& error) {
      if (error.kind == ErrorKind::kStorage && !store.Exists(key))
        throw DamagedFile(store.Location(key), "missing");
      if (error.kind != ErrorKind::kCorrupt || !store.DropCopy(key) || !is_first) throw;
    }
  }
}

}  // namespace

std::string PutWithChecksum(ObjectStore& store, std::string_view stem, std::string_view ending,
                            std::string_view bytes) {
  std::string key = fmt::format("{}{}{}{}", stem, kChecksumMark, Digits(Crc(bytes)), ending);
  store.Put(key, bytes);
  return key;
}

std::string AdoptWithChecksum(ObjectStore& store, std::string_view stem, std::string_view ending,
                              const fs::path& file) {
  std::string key = fmt::format("{}{}{}{}", stem, kChecksumMark, Digits(CrcOfFile(file)), ending);
  store.Adopt(key, file);
  return key;
}

bool HasChecksum(std::string_view name) { return !ChecksumIn(name).empty(); }

Error DamagedFile(std::string_view location, std::string_view is) {
  return {ErrorKind::kCorrupt, fmt::format("{} is {}", location, is),
          "`lakana status --verify` lists what is damaged, and how to get past it"};
}

void RequireChecksum(const fs::path& file, std::string_view location) {
  if (HasChecksum(location)) RequireCrc(CrcOfFile(file), location);
}

std::string GetWhole(ObjectStore& store, const std::string& key) {
  return ReadWhole(store, key, [&] {
    std::string bytes = store.Get(key);
    if (HasChecksum(key)) RequireCrc(Crc(bytes), store.Location(key));
    return bytes;
  });
}

fs::path WholeFile(ObjectStore& store, const std::string& key, const Expected& expected) {
  return ReadWhole(store, key, [&] {
    fs::path file = store.LocalPath(key);
    std::error_code failure;
    const auto bytes = static_cast<int64_t>(fs::file_size(file, failure));
    if (failure) {
      throw Error(ErrorKind::kStorage,
                  fmt::format("can't open {}: {}", file.native(), failure.message()));
    }
    if (bytes != expected.bytes.value_or(bytes)) {
      throw DamagedFile(store.Location(key),
                        fmt::format("damaged: it has {}, but was written with {}",
                                    Count(bytes, "byte"), WithThousands(*expected.bytes)));
    }
    if (expected.checksum) RequireChecksum(file, store.Location(key));
    return file;
  });
}

}  // namespace lakana::storage
