// Reads a zip archive, with libzip.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/mapped_file.h"
#include "ingest/reading.h"

struct zip;

namespace lakana::ingest {

bool IsZip(std::string_view bytes);

class ZipArchive {
 public:
  struct Entry {
    std::string name;  // A folder's ends in a slash.
    std::uint64_t index = 0;
    std::uint64_t size = 0;
  };

  // Throws kInvalid if the archive is damaged, or unpacks to an absurd size.
  ZipArchive(const Reading& reading, const MappedFile& file);

  const std::vector<Entry>& entries() const { return entries_; }
  // Ignores case. Returns null if there is no such entry.
  const Entry* Find(std::string_view name) const;
  // Passes the entry's content to `take` piece by piece, for as long as that returns true.
  void Read(const Entry& entry, const std::function<bool(std::string_view)>& take) const;

 private:
  const Reading& reading_;
  const MappedFile& file_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<Entry> entries_;
};

}  // namespace lakana::ingest
