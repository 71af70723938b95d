#include "base/hash.h"

#include <fcntl.h>
#define OPENSSL_SUPPRESS_DEPRECATED  // Its newer interface takes milliseconds to start.
#include <openssl/sha.h>
#include <sodium.h>

#include "base/files.h"
#include "base/shared_library.h"

namespace lakana {
namespace {

const unsigned char* Bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* Buffer(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

// OpenSSL uses the processor's instructions for SHA-256, which libsodium doesn't.
struct FastSha256 {
  FastSha256() {
    const SharedLibrary library("libcrypto.so.3", "OpenSSL", "install libssl3");
    library.Load("SHA256_Init", init);
    library.Load("SHA256_Update", update);
    library.Load("SHA256_Final", finish);
  }

  decltype(&SHA256_Init) init = nullptr;
  decltype(&SHA256_Update) update = nullptr;
  decltype(&SHA256_Final) finish = nullptr;
};

}  // namespace

std::string Sha256(std::string_view bytes) {
  std::string digest(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(Buffer(digest), Bytes(bytes), bytes.size());
  return ToHex(digest);
}

std::string Sha256OfFile(const fs::path& path) {
  const Fd fd = OpenFile(path, O_RDONLY);
  std::string buffer(64 << 10, '\0');
  size_t count = ReadSome(fd.get(), buffer.data(), buffer.size(), path.native());
  // A small file isn't worth loading a library for.
  if (count < buffer.size()) {
    buffer.resize(count);
    return Sha256(buffer + ReadAll(fd.get(), path.native()));
  }
  static const FastSha256 kSha;
  SHA256_CTX state;
  kSha.init(&state);
  for (; count > 0; count = ReadSome(fd.get(), buffer.data(), buffer.size(), path.native()))
    kSha.update(&state, buffer.data(), count);
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  kSha.finish(Buffer(digest), &state);
  return ToHex(digest);
}

bool EqualInConstantTime(std::string_view a, std::string_view b) {
  return a.size() == b.size() && sodium_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string ToHex(std::string_view bytes) {
  std::string hex((bytes.size() * 2) + 1, '\0');
  sodium_bin2hex(hex.data(), hex.size(), Bytes(bytes), bytes.size());
  hex.pop_back();
  return hex;
}

std::optional<std::string> FromHex(std::string_view hex) {
  std::string bytes(hex.size() / 2, '\0');
  const int failed = sodium_hex2bin(Buffer(bytes), bytes.size(), hex.data(), hex.size(), nullptr,
                                    nullptr, nullptr);
  if (failed != 0) return std::nullopt;
  return bytes;
}

}  // namespace lakana
