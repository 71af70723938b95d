#include "iceberg/avro/avro_codecs.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <cstdint>
#include <optional>
#include <span>

#include <fmt/format.h>

#include "base/error.h"
#include "base/libraries/shared_library.h"

// A function of `library`, with the type that its header gives it.
#define LAKANA_FUNCTION(library, name) (library).Get<decltype(&(name))>(#name)

namespace lakana::iceberg {
namespace {

constexpr size_t kMaxPlainBytes = size_t{1} << 30;
constexpr int kRawDeflate = -15;

using Bytes = std::optional<std::string>;

SharedLibrary Open(const char* file, const char* package) {
  return {file, package, fmt::format("install it, as in `apt-get install {}`", package)};
}

struct Step {
  size_t room_left;
  bool ended;
};

// Calls `step` with more output space until the stream ends. A step that neither ends the stream
// nor fills the space has failed.
template <typename Stepper>
Bytes Pump(const Stepper& step) {
  std::string out;
  while (out.size() < kMaxPlainBytes) {
    const size_t used = out.size();
    out.resize(std::max<size_t>(2 * used, 4096));
    const Step done = step(std::span(out).subspan(used));
    out.erase(out.size() - done.room_left);
    if (done.ended) return out;
    if (done.room_left > 0) break;
  }
  return std::nullopt;
}

template <typename Run>
Bytes PumpZlib(z_stream& stream, std::string_view input, const Run& run) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = input.size();
  return Pump([&](std::span<char> room) {
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = room.size();
    const bool ended = run() == Z_STREAM_END;
    return Step{stream.avail_out, ended};
  });
}

Bytes Inflate(std::string_view packed) {
  z_stream stream{};
  inflateInit2(&stream, kRawDeflate);
  Bytes plain = PumpZlib(stream, packed, [&] { return inflate(&stream, Z_NO_FLUSH); });
  inflateEnd(&stream);
  return plain;
}

// The compressed data is followed by a big-endian CRC-32 of the uncompressed bytes.
Bytes Unsnappy(std::string_view packed) {
  static const SharedLibrary kLibrary = Open("libsnappy.so.1", "libsnappy1v5");
  if (packed.size() < 4) return std::nullopt;
  uint32_t checksum = 0;
  for (const char byte : packed.substr(packed.size() - 4))
    checksum = (checksum << 8) | static_cast<uint8_t>(byte);
  packed.remove_suffix(4);
  size_t size = 0;
  const auto measure = LAKANA_FUNCTION(kLibrary, snappy_uncompressed_length);
  if (measure(packed.data(), packed.size(), &size) != SNAPPY_OK || size > kMaxPlainBytes) return {};
  std::string plain(size, '\0');
  const auto unpack = LAKANA_FUNCTION(kLibrary, snappy_uncompress);
  if (unpack(packed.data(), packed.size(), plain.data(), &size) != SNAPPY_OK ||
      crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), size) != checksum) {
    return std::nullopt;
  }
  return plain;
}

Bytes Unzstd(std::string_view packed) {
  static const SharedLibrary kLibrary = Open("libzstd.so.1", "libzstd1");
  const auto run = LAKANA_FUNCTION(kLibrary, ZSTD_decompressStream);
  const auto is_error = LAKANA_FUNCTION(kLibrary, ZSTD_isError);
  ZSTD_DStream* stream = LAKANA_FUNCTION(kLibrary, ZSTD_createDStream)();
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  Bytes plain = Pump([&](std::span<char> room) {
    ZSTD_outBuffer output{room.data(), room.size(), 0};
    size_t status = 0;
    do {  // ZSTD_decompressStream returns after each frame.
      status = run(stream, &output, &input);
    } while (status == 0 && input.pos < input.size);
    if (is_error(status) != 0) return Step{room.size(), false};
    return Step{output.size - output.pos, status == 0};
  });
  LAKANA_FUNCTION(kLibrary, ZSTD_freeDStream)(stream);
  return plain;
}

Bytes Unbzip(std::string_view packed) {
  static const SharedLibrary kLibrary = Open("libbz2.so.1", "libbz2-1.0");
  const auto run = LAKANA_FUNCTION(kLibrary, BZ2_bzDecompress);
  // bzip2 doesn't change its input.
  bz_stream stream{.next_in = const_cast<char*>(packed.data()),
                   .avail_in = static_cast<unsigned>(packed.size())};
  if (LAKANA_FUNCTION(kLibrary, BZ2_bzDecompressInit)(&stream, 0, 0) != BZ_OK) return {};
  Bytes plain = Pump([&](std::span<char> room) {
    stream.next_out = room.data();
    stream.avail_out = room.size();
    const bool ended = run(&stream) == BZ_STREAM_END;
    return Step{stream.avail_out, ended};
  });
  LAKANA_FUNCTION(kLibrary, BZ2_bzDecompressEnd)(&stream);
  return plain;
}

Bytes Unxz(std::string_view packed) {
  static const SharedLibrary kLibrary = Open("liblzma.so.5", "liblzma5");
  const auto run = LAKANA_FUNCTION(kLibrary, lzma_code);
  lzma_stream stream{.next_in = reinterpret_cast<const uint8_t*>(packed.data()),
                     .avail_in = packed.size()};
  if (LAKANA_FUNCTION(kLibrary, lzma_stream_decoder)(&stream, kMaxPlainBytes, 0) != LZMA_OK)
    return std::nullopt;
  Bytes plain = Pump([&](std::span<char> room) {
    stream.next_out = reinterpret_cast<uint8_t*>(room.data());
    stream.avail_out = room.size();
    const bool ended = run(&stream, LZMA_FINISH) == LZMA_STREAM_END;
    return Step{stream.avail_out, ended};
  });
  LAKANA_FUNCTION(kLibrary, lzma_end)(&stream);
  return plain;
}

Bytes Unpack(std::string_view codec, std::string_view packed) {
  if (codec == "deflate") return Inflate(packed);
  if (codec.empty() || codec == "null") return std::string(packed);
  if (codec == "snappy") return Unsnappy(packed);
  if (codec == "zstandard") return Unzstd(packed);
  if (codec == "bzip2") return Unbzip(packed);
  if (codec == "xz") return Unxz(packed);
  throw Error(ErrorKind::kCorrupt, fmt::format("its Avro codec, {}, is not supported", codec));
}

}  // namespace

std::string Deflate(std::string_view plain) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, kRawDeflate, 4, Z_DEFAULT_STRATEGY);
  Bytes packed = PumpZlib(stream, plain, [&] { return deflate(&stream, Z_FINISH); });
  deflateEnd(&stream);
  if (!packed) throw Error(ErrorKind::kInternal, "can't compress a manifest");
  return std::move(*packed);
}

std::string Decompress(std::string_view codec, std::string_view packed) {
  Bytes plain = Unpack(codec, packed);
  if (!plain) throw Error(ErrorKind::kCorrupt, "a block doesn't decompress");
  return std::move(*plain);
}

}  // namespace lakana::iceberg
