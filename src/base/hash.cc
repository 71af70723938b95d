#include "base/hash.h"

#include <fcntl.h>
#include <sodium.h>

#include "base/files.h"

namespace lakana {
namespace {

const unsigned char* Bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* Buffer(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string Sha256(std::string_view bytes) {
  std::string digest(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(Buffer(digest), Bytes(bytes), bytes.size());
  return ToHex(digest);
}

std::string Sha256OfFile(const fs::path& path) {
  const Fd fd = OpenFile(path, O_RDONLY);
  crypto_hash_sha256_state state;
  crypto_hash_sha256_init(&state);
  std::string buffer(64 << 10, '\0');
  while (const size_t count = ReadSome(fd.get(), buffer.data(), buffer.size(), path.native())) {
    crypto_hash_sha256_update(&state, Bytes(buffer), count);
  }
  std::string digest(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256_final(&state, Buffer(digest));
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
