#include "ingest/packing/zip_archive.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/libraries/libzip.h"
#include "base/text.h"
#include "ingest/packing/unpacked_size.h"

namespace lakana::ingest {
namespace {

[[noreturn]] void FailAsDamagedZip(const Reading& reading) {
  reading.Fail(0, "the workbook or zip archive is damaged or cut short",
               "download or save it again");
}

}  // namespace

bool IsZip(std::string_view bytes) {
  return bytes.starts_with("PK\x03\x04") || bytes.starts_with("PK\x05\x06");
}

ZipArchive::ZipArchive(const Reading& reading, const MappedFile& file)
    : reading_(reading), file_(file), archive_(nullptr, Zip().zip_discard) {
  const std::string_view bytes = file.bytes();
  zip_source_t* source = Zip().zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  if (source == nullptr) throw std::bad_alloc();
  archive_.reset(Zip().zip_open_from_source(source, ZIP_RDONLY, nullptr));
  if (!archive_) {
    Zip().zip_source_free(source);
    FailAsDamagedZip(reading);
  }
  std::uint64_t total = 0;
  const auto count = static_cast<std::uint64_t>(Zip().zip_get_num_entries(archive_.get(), 0));
  for (std::uint64_t index = 0; index < count; ++index) {
    zip_stat_t status;
    if (Zip().zip_stat_index(archive_.get(), index, 0, &status) != 0) FailAsDamagedZip(reading);
    entries_.push_back({ReplaceAll(status.name, "\\", "/"), index, status.size});
    total += std::min(status.size, UINT64_MAX - total);
  }
  CheckUnpackedSize(reading, "the file", bytes.size(), total);
}

const ZipArchive::Entry* ZipArchive::Find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, AsciiLower(name),
                                       [](const Entry& entry) { return AsciiLower(entry.name); });
  return found != entries_.end() ? &*found : nullptr;
}

void ZipArchive::Read(const Entry& entry, const std::function<bool(std::string_view)>& take) const {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> content(
      Zip().zip_fopen_index(archive_.get(), entry.index, 0), Zip().zip_fclose);
  if (!content) {
    reading_.Fail(0,
                  fmt::format("{} in the archive can't be unpacked: {}", Show(entry.name),
                              AsciiLower(Zip().zip_strerror(archive_.get()))),
                  "unpack it with another program, and load that");
  }
  std::string buffer(std::min<size_t>(kChunkSize, entry.size + 1), '\0');
  for (std::uint64_t read = 0;;) {
    file_.Release(file_.bytes());
    const zip_int64_t count = Zip().zip_fread(content.get(), buffer.data(), buffer.size());
    read += count;
    // The stated size has been judged, so the content mustn't exceed it.
    if (count < 0 || read > entry.size) FailAsDamagedZip(reading_);
    if (count == 0 || !take({buffer.data(), static_cast<size_t>(count)})) return;
  }
}

}  // namespace lakana::ingest
