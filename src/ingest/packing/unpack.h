// The first step of reading: the file's content as one string, out of any gzip, zstd or zip.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "ingest/mapped_file.h"
#include "ingest/reading.h"
#include "platform/unfinished_file.h"

namespace lakana::ingest {

// A regular file that isn't packed is read where it lies. Anything else goes to the scratch folder.
class Content {
 public:
  explicit Content(Reading& reading);

  MappedFile& file() const { return unpacked_ ? *unpacked_ : *given_; }
  // The name whose extension gives the format.
  const std::filesystem::path& name() const { return name_; }
  // Returns a path to the content that the engine may read.
  std::filesystem::path PathForEngine() const;
  // Lets the disk space of a copy go with this object, when the engine won't need it.
  void DiscardCopy() const;

  // Runs `read`. If the user's file changed meanwhile, that is thrown, whatever else went wrong.
  template <typename Read>
  auto WhileUnchanged(const Read& read) const {
    try {
      auto result = read();
      CheckUnchanged();
      return result;
    } catch (const Error&) {
      CheckUnchanged();
      throw;
    }
  }

 private:
  void Open();
  bool Unpack();  // Returns whether the file was packed.
  void CheckUnchanged() const;

  Reading& reading_;
  std::filesystem::path name_;
  Fd input_;
  std::optional<UnfinishedFileGuard> writers_;
  std::unique_ptr<MappedFile> given_;
  std::optional<LostBytesGuard> lost_bytes_;
  std::unique_ptr<MappedFile> unpacked_;
  std::filesystem::path copy_;  // Where the content is, if that is in the scratch folder.
};

// Replaces a private copy that has gzip or zstd by its content. `name` is for messages.
void DecompressInPlace(const std::filesystem::path& copy, const std::string& name,
                       const Cancellation& cancel);

// Returns the name without an extension such as `.gz`.
std::string WithoutCompression(const std::string& name);

// Refuses, by its kind, a file that begins like another archive, a web page and so on.
void RefuseForeignFormat(const Reading& reading, std::string_view bytes);

}  // namespace lakana::ingest
