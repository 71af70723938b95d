#include "base/hash.h"

#include <fcntl.h>
#include <nettle/sha2.h>
#include <sodium.h>

#include <array>

#include "base/files.h"

namespace lakana {
namespace {

const unsigned char* Bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* Buffer(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

// Nettle uses the processor's instructions for SHA-256, which libsodium doesn't.
class Sha256State {
 public:
  Sha256State() { sha256_init(&state_); }

  void Add(std::string_view bytes) { sha256_update(&state_, bytes.size(), Bytes(bytes)); }

  std::string Finish() {
    std::string digest(SHA256_DIGEST_SIZE, '\0');
    sha256_digest(&state_, digest.size(), Buffer(digest));
    return ToHex(digest);
  }

 private:
  sha256_ctx state_;
};

}  // namespace

std::string Sha256(std::string_view bytes) {
  Sha256State state;
  state.Add(bytes);
  return state.Finish();
}

std::string Sha256OfFile(const fs::path& path) {
  const Fd file = OpenFile(path, O_RDONLY);
  Sha256State state;
  std::array<char, 64 << 10> buffer;
  while (const size_t count = ReadSome(file.get(), buffer.data(), buffer.size(), path.native()))
    state.Add({buffer.data(), count});
  return state.Finish();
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
