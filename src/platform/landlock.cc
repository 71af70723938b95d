// The constants are the kernel's ABI, spelled here because a distribution's headers lag behind it.
#include "platform/landlock.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"
#include "platform/supervisor/system_calls.h"

namespace lakana {
namespace {

constexpr uint64_t kExecute = 1U << 0;
constexpr uint64_t kWriteFile = 1U << 1;
constexpr uint64_t kMakeCharacterDevice = 1U << 6;
constexpr uint64_t kMakeBlockDevice = 1U << 11;
constexpr uint64_t kTruncate = 1U << 14;
constexpr uint64_t kControlDevice = 1U << 15;
constexpr uint64_t kConnectToSocket = 1U << 16;
// The kernel refuses a rule that gives a file any other right.
constexpr uint64_t kFileRights =
    kExecute | kWriteFile | kLandlockReadFile | kTruncate | kControlDevice | kConnectToSocket;

constexpr uint64_t kScopeSignals = 1U << 1;
constexpr int64_t kFirstVersionWithScopes = 6;

int64_t LandlockVersion() {
  constexpr unsigned kAskForVersion = 1;
  return ::syscall(kLandlockCreateRulesetCall, nullptr, size_t{0}, kAskForVersion);
}

Fd CreateRuleset(uint64_t handled) {
  // The three words cover files, the network and scopes. An older kernel accepts words that it
  // doesn't know if they are zero.
  const std::array<uint64_t, 3> refused = {
      handled, 0, LandlockVersion() >= kFirstVersionWithScopes ? kScopeSignals : 0};
  return Fd(static_cast<int>(::syscall(kLandlockCreateRulesetCall, &refused, sizeof refused, 0)));
}

// Asks the kernel bit by bit, so that a right newer than this file is refused too.
uint64_t KnownRights() {
  uint64_t known = 0;
  for (uint64_t right = 1; right != 0; right <<= 1) {
    if (CreateRuleset(right)) {
      known |= right;
    } else if (errno != EINVAL) {
      throw SystemError("can't make the sandbox");
    }
  }
  return known;
}

uint64_t RightsOf(FileAccess access) {
  switch (access) {
    case FileAccess::kList:
      return kLandlockReadFolder;
    case FileAccess::kRead:
      return kExecute | kLandlockReadFile | kLandlockReadFolder | kConnectToSocket;
    case FileAccess::kDevice:
      return kLandlockReadFile | kWriteFile | kTruncate | kControlDevice;
    case FileAccess::kWrite:
      return ~(kMakeCharacterDevice | kMakeBlockDevice);
  }
  return 0;
}

}  // namespace

std::vector<fs::path> SystemPaths() {
  return {"/usr",
          "/bin",
          "/sbin",
          "/lib",
          "/lib32",
          "/lib64",
          "/etc",
          "/proc",
          "/sys",
          "/etc/resolv.conf",
          "/etc/localtime",
          "/etc/ssl/certs",
          "/var/lib/ca-certificates"};
}

Fd OpenForRule(const fs::path& path) {
  return Fd(::open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

bool HasLandlock() { return LandlockVersion() > 0; }

Ruleset::Ruleset() : handled_(KnownRights()), fd_(CreateRuleset(handled_)) {
  if (!fd_) throw SystemError("can't make the sandbox");
}

void Ruleset::Allow(const Fd& opened, bool is_folder, FileAccess access, const fs::path& name) {
  const uint64_t rights = RightsOf(access) & handled_ & (is_folder ? handled_ : kFileRights);
  // EBADFD means a kernel-internal file, such as a mounted namespace, which can't have a rule.
  if (!AddLandlockRule(fd(), opened.get(), rights) && errno != EBADFD) {
    throw SystemError("can't let the sandbox reach " + name.string());
  }
}

SandboxKind Ruleset::kind() const {
  return (handled_ & kTruncate) != 0 ? SandboxKind::kLandlock : SandboxKind::kLandlockAndSeccomp;
}

}  // namespace lakana
