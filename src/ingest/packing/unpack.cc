#include "ingest/packing/unpack.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "ingest/packing/decompress.h"
#include "ingest/packing/zip_archive.h"
#include "ingest/part.h"
#include "ingest/values/scan.h"
#include "platform/sockets.h"

namespace lakana::ingest {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view bytes;
  std::string_view kind;
  std::string_view hint;
  size_t offset = 0;
};

constexpr std::string_view kUnpack =
    "unpack it first; only gzip, zstd and zip are unpacked for you";
constexpr std::string_view kConvert = "convert it to Parquet, CSV or JSON";
constexpr std::string_view kDownload = "if it was downloaded, it may be an error page: look inside";

constexpr auto kSignatures = std::to_array<Signature>({
    {"\xd0\xcf\x11\xe0", "an old Excel workbook (`.xls`) or one with a password",
     "save it as `.xlsx`, without a password, and load that"},
    {"\xfd\x37zXZ", "compressed with xz", kUnpack},
    {"1AY&SY", "compressed with bzip2", kUnpack, 4},
    {"7z\xbc\xaf", "a 7z archive", kUnpack},
    {"ustar\0"sv, "a tar archive", kUnpack, 257},
    {"ustar  \0"sv, "a tar archive", kUnpack, 257},
    {"ARROW1\0"sv, "an Arrow file", kConvert},
    {"Obj\x01", "an Avro file", kConvert},
    {"SQLite format 3", "a SQLite database", kConvert},
    {"%PDF-", "a PDF document", kConvert},
    {"<?xml", "XML", kConvert},
    {"<!doctype html", "a web page", kDownload},
    {"<html", "a web page", kDownload},
    {"version https://git-lfs", "a Git LFS pointer, without the data", "run `git lfs pull`"},
});

// A pipe may stay silent for long, so this polls.
void CopyInput(const Reading& reading, const Fd& input, const fs::path& to) {
  reading.Begin("receiving", 0);
  const Fd output = OpenFile(to, O_WRONLY | O_CREAT | O_TRUNC);
  std::string buffer(kChunkSize, '\0');
  while (true) {
    reading.cancel.Check();
    if (!IsReadable(input.get(), kCancelPoll)) continue;
    const size_t size = ReadSome(input.get(), buffer.data(), buffer.size(), reading.file.name);
    if (size == 0) return;
    WriteAll(output.get(), {buffer.data(), size}, to.native());
  }
}

bool IsOfficeDocument(const ZipArchive& archive) { return archive.Find("_rels/.rels") != nullptr; }

// Returns the archive's one data file. What a file manager adds, and a README, may lie beside it.
ZipArchive::Entry FindDataFile(const Reading& reading, const ZipArchive& archive) {
  if (archive.Find("mimetype") != nullptr && archive.Find("content.xml") != nullptr) {
    reading.Fail(0, "the file is an OpenDocument file, which can't be loaded",
                 "save it as `.xlsx`, and load that");
  }
  std::vector<ZipArchive::Entry> files;
  std::vector<std::string> names;
  for (const ZipArchive::Entry& entry : archive.entries()) {
    const std::string name = AsciiLower(fs::path(entry.name).filename().native());
    const std::string stem = fs::path(name).stem();
    if (name.empty() || name.starts_with('.') || entry.name.starts_with("__MACOSX/") ||
        name == "thumbs.db" || stem == "readme" || stem == "license" || stem == "licence" ||
        name.ends_with(".md") || name.ends_with(".pdf")) {
      continue;
    }
    files.push_back(entry);
    if (names.size() < 10) names.push_back(Show(entry.name));
  }
  if (files.size() == 1) return files.front();
  if (files.empty()) reading.Fail(0, "the zip archive holds no data file");
  reading.Fail(0,
               fmt::format("the zip archive holds {}: {}{}", Count(std::ssize(files), "file"),
                           Join(names, ", "), names.size() < files.size() ? ", ..." : ""),
               "only an archive of one data file can be loaded, so unpack it first");
}

void Extract(const Reading& reading, const ZipArchive& archive, const ZipArchive::Entry& entry,
             const fs::path& to) {
  const auto step = reading.Begin("unpacking", static_cast<int64_t>(entry.size));
  const Fd output = OpenFile(to, O_WRONLY | O_CREAT | O_TRUNC);
  archive.Read(entry, [&](std::string_view piece) {
    WriteAll(output.get(), piece, to.native());
    if (step) step->Advance(std::ssize(piece));
    return true;
  });
}

[[noreturn]] void FailAsPackedTwice(const Reading& reading) {
  reading.Fail(0, "the file is compressed twice, and can't be loaded", "unpack it first");
}

Fd OpenInput(const Reading& reading) {
  std::error_code error;
  const fs::file_type type = fs::status(reading.file.path, error).type();
  if (type == fs::file_type::not_found) {
    throw Error(ErrorKind::kNotFound, fmt::format("there is no file `{}`", reading.file.name));
  }
  if (type == fs::file_type::directory) {
    reading.Fail(0, "this is a folder", "load its files one at a time, appending after the first");
  }
  // Without O_NONBLOCK, opening a named pipe waits for its writer and can't be cancelled.
  return OpenFile(reading.file.path, O_RDONLY | O_NONBLOCK);
}

}  // namespace

Content::Content(Reading& reading)
    : reading_(reading), name_(WithoutCompression(reading.file.name)), input_(OpenInput(reading)) {
  if (!reading.file.is_private_copy) writers_.emplace(input_, reading.file.name);
  Open();
  WhileUnchanged([&] { return Unpack(); });
}

void Content::Open() {
  if (reading_.part != nullptr) copy_ = reading_.file.path;
  // A file that the kernel makes up may have content, but no size.
  struct stat status{};
  if (fstat(input_.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
    try {
      given_ = std::make_unique<MappedFile>(input_, reading_.file.name, reading_.cancel);
      if (!writers_ || lost_bytes_.emplace(*given_).is_active()) return;
    } catch (const Error& error) {
      LogDebug(error.message);  // Some file systems map no files.
    }
  }
  copy_ = reading_.ScratchFile("given");
  CopyInput(reading_, input_, copy_);
  given_ = std::make_unique<MappedFile>(copy_, reading_.cancel);
}

bool Content::Unpack() {
  const fs::path to = reading_.ScratchFile("unpacked");
  if (IsCompressed(given_->bytes())) {
    Decompress(reading_, *given_, to);
  } else if (IsZip(given_->bytes())) {
    const ZipArchive archive(reading_, *given_);
    if (IsOfficeDocument(archive)) return false;
    const ZipArchive::Entry entry = FindDataFile(reading_, archive);
    Extract(reading_, archive, entry, to);
    name_ = entry.name;
  } else {
    return false;
  }
  copy_ = to;
  unpacked_ = std::make_unique<MappedFile>(to, reading_.cancel);
  const std::string_view bytes = unpacked_->bytes();
  if (IsCompressed(bytes) || (IsZip(bytes) && !IsOfficeDocument({reading_, *unpacked_})))
    FailAsPackedTwice(reading_);
  return true;
}

fs::path Content::PathForEngine() const {
  if (!copy_.empty()) return copy_;
  fs::path copy = reading_.ScratchFile("given");
  CopyInput(reading_, input_, copy);
  return copy;
}

void Content::DiscardCopy() const {
  if (!copy_.empty() && copy_ != reading_.file.path) fs::remove(copy_);
}

void Content::CheckUnchanged() const {
  if (writers_) writers_->CheckUnchanged();
  if (!lost_bytes_ || !lost_bytes_->HasLostBytes()) return;
  throw Error(ErrorKind::kStorage, Location{reading_.file.name}, "a part of the file can't be read",
              "check its disk, and try again");
}

void DecompressInPlace(const fs::path& copy, const std::string& name, const Cancellation& cancel) {
  MappedFile packed(copy, cancel);
  if (!IsCompressed(packed.bytes())) return;
  const DataFile file{copy, name};
  const fs::path folder = copy.parent_path();
  Part part;
  const Reading reading{file, folder, cancel, {}, {}, &part};
  const fs::path plain = reading.ScratchFile("plain");
  Decompress(reading, packed, plain);
  fs::remove(copy);  // A rename over it would make some file systems write `plain` to the disk.
  fs::rename(plain, copy);
  if (IsCompressed(MappedFile(copy, cancel).bytes())) FailAsPackedTwice(reading);
}

std::string WithoutCompression(const std::string& name) {
  for (const std::string_view extension : {".gz", ".gzip", ".zst", ".zstd"}) {
    if (AsciiLower(name).ends_with(extension))
      return name.substr(0, name.size() - extension.size());
  }
  return name;
}

void RefuseForeignFormat(const Reading& reading, std::string_view bytes) {
  for (const Signature& signature : kSignatures) {
    if (bytes.size() < signature.offset) continue;
    const std::string_view start = bytes.substr(signature.offset, signature.bytes.size());
    if (start == signature.bytes || IsWord(start, signature.bytes)) {
      reading.Fail(0, fmt::format("the file is {}, which can't be loaded", signature.kind),
                   std::string(signature.hint));
    }
  }
}

}  // namespace lakana::ingest
