#include "ingest/packing/decompress.h"

#include <fcntl.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <memory>
#include <string>

#include <fmt/format.h>

#include "base/libraries/shared_library.h"
#include "ingest/packing/unpacked_size.h"

namespace lakana::ingest {
namespace {

bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// Parallel compressors start with a frame that is skipped.
bool IsZstd(std::string_view bytes) {
  return bytes.starts_with("\x28\xb5\x2f\xfd") || bytes.starts_with("\x50\x2a\x4d\x18");
}

struct Unpacked {
  size_t size = 0;
  bool ends_stream = false;
  const char* damage = nullptr;
};

class GzipCodec {
 public:
  static constexpr std::string_view kData = "the gzip data";

  GzipCodec() {
    constexpr int kGzipOnly = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
  GzipCodec(const GzipCodec&) = delete;
  GzipCodec& operator=(const GzipCodec&) = delete;
  ~GzipCodec() { inflateEnd(&stream_); }

  Unpacked Unpack(std::string_view& packed, std::string& buffer) {
    const size_t given = std::min(packed.size(), kChunkSize);
    // zlib doesn't change its input.
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
    stream_.avail_in = static_cast<uInt>(given);
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = static_cast<uInt>(buffer.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    packed.remove_prefix(given - stream_.avail_in);
    Unpacked result{buffer.size() - stream_.avail_out, status == Z_STREAM_END};
    if (result.ends_stream) {
      inflateReset(&stream_);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      result.damage = stream_.msg != nullptr ? stream_.msg : zError(status);
    }
    return result;
  }

 private:
  z_stream stream_{};
};

class ZstdCodec {
 public:
  static constexpr std::string_view kData = "the zstd data";

  ZstdCodec() {
    if (!stream_) throw std::bad_alloc();
    // `zstd --long=31` needs more than the default. Only as much as is unpacked takes up memory.
    constexpr int kLargestWindowLog = 31;
    ZSTD_DCtx_setParameter(stream_.get(), ZSTD_d_windowLogMax, kLargestWindowLog);
  }

  Unpacked Unpack(std::string_view& packed, std::string& buffer) {
    ZSTD_inBuffer input{packed.data(), packed.size(), 0};
    ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_.get(), &output, &input);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    packed.remove_prefix(input.pos);
    return {output.pos, status == 0,
            ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr};
  }

 private:
  SharedLibrary library_{"libzstd.so.1", "libzstd", "install it: Debian's package is libzstd1"};
  // NOLINTBEGIN(readability-identifier-naming): these are the library's names.
  LAKANA_LOADED(library_, ZSTD_createDStream);
  LAKANA_LOADED(library_, ZSTD_freeDStream);
  LAKANA_LOADED(library_, ZSTD_decompressStream);
  LAKANA_LOADED(library_, ZSTD_DCtx_setParameter);
  LAKANA_LOADED(library_, ZSTD_isError);
  LAKANA_LOADED(library_, ZSTD_getErrorCode);
  LAKANA_LOADED(library_, ZSTD_getErrorName);
  // NOLINTEND(readability-identifier-naming)
  std::unique_ptr<ZSTD_DStream, size_t (*)(ZSTD_DStream*)> stream_{ZSTD_createDStream(),
                                                                   ZSTD_freeDStream};
};

template <typename Codec>
void DecompressWith(const Reading& reading, MappedFile& file, const fs::path& to) {
  const auto fail = [&](std::string_view how) {
    reading.Fail(0, fmt::format("{} is {}", Codec::kData, how),
                 "download or export the file again");
  };
  Codec codec;
  const Fd output = OpenFile(to, O_WRONLY | O_CREAT | O_TRUNC);
  std::string buffer(kChunkSize / 4, '\0');
  std::string_view packed = file.bytes();
  const std::optional<ProgressStep> step = reading.Begin("unpacking", std::ssize(packed));
  for (size_t written = 0;;) {
    reading.cancel.Check();
    file.Reached(packed.data());
    const auto before = std::ssize(packed);
    const Unpacked piece = codec.Unpack(packed, buffer);
    if (piece.damage != nullptr) fail(fmt::format("damaged ({})", piece.damage));
    written += piece.size;
    CheckUnpackedSize(reading, Codec::kData, file.bytes().size() - packed.size(), written);
    WriteAll(output.get(), {buffer.data(), piece.size}, to.native());
    if (step) step->Advance(before - std::ssize(packed));
    if (packed.empty() && piece.ends_stream) return;
    if (packed.empty() && piece.size < buffer.size()) fail("cut short");
  }
}

}  // namespace

bool IsCompressed(std::string_view bytes) { return IsGzip(bytes) || IsZstd(bytes); }

void Decompress(const Reading& reading, MappedFile& file, const fs::path& to) {
  if (IsGzip(file.bytes())) return DecompressWith<GzipCodec>(reading, file, to);
  DecompressWith<ZstdCodec>(reading, file, to);
}

}  // namespace lakana::ingest
