#include "ingest/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include <fmt/format.h>

#include "base/error.h"

namespace lakana::ingest {
namespace {

struct GuardedMapping {
  std::atomic<const MappedFile*> file = nullptr;
  std::atomic<bool> has_lost_bytes = false;
  struct sigaction earlier_action{};
};

GuardedMapping& Guarded() {
  static constinit GuardedMapping mapping;
  return mapping;
}

void ReplaceLostBytes(int signal, siginfo_t* details, void* /*context*/) {
  GuardedMapping& guarded = Guarded();
  const std::string_view bytes = guarded.file.load()->bytes();
  const auto* address = static_cast<const char*>(details->si_addr);
  if (address >= bytes.data() && address < bytes.data() + bytes.size() &&
      mmap(const_cast<char*>(bytes.data()), bytes.size(), PROT_READ,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
    guarded.has_lost_bytes = true;
    return;
  }
  sigaction(signal, &guarded.earlier_action, nullptr);  // The fault repeats, and goes there.
}

}  // namespace

MappedFile::MappedFile(const fs::path& path, const Cancellation& cancel)
    : MappedFile(OpenFile(path, O_RDONLY), path.native(), cancel) {}

MappedFile::MappedFile(const Fd& file, std::string_view name, const Cancellation& cancel)
    : cancel_(cancel) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) throw SystemError(fmt::format("reading {}", name));
  size_ = status.st_size;
  if (size_ == 0) return;
  address_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address_ == MAP_FAILED) throw SystemError(fmt::format("reading {}", name));
}

MappedFile::~MappedFile() {
  if (size_ > 0) munmap(address_, size_);
}

void MappedFile::Release(std::string_view part) const {
  cancel_.Check();
  if (size_ <= kChunkSize) return;
  const auto offset = static_cast<size_t>(part.data() - bytes().data());
  const size_t into_page = offset % getpagesize();
  madvise(static_cast<char*>(address_) + offset - into_page, part.size() + into_page,
          MADV_DONTNEED);
}

LostBytesGuard::LostBytesGuard(const MappedFile& file) {
  const MappedFile* none = nullptr;
  is_active_ = Guarded().file.compare_exchange_strong(none, &file);
  if (!is_active_) return;
  Guarded().has_lost_bytes = false;
  struct sigaction action{};
  action.sa_sigaction = ReplaceLostBytes;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &Guarded().earlier_action);
}

LostBytesGuard::~LostBytesGuard() {
  if (!is_active_) return;
  sigaction(SIGBUS, &Guarded().earlier_action, nullptr);
  Guarded().file = nullptr;
}

bool LostBytesGuard::HasLostBytes() const { return is_active_ && Guarded().has_lost_bytes; }

}  // namespace lakana::ingest
