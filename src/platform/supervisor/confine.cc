#include "platform/supervisor/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "platform/supervisor/system_calls.h"
#include "platform/supervisor/truncation_filter.h"

namespace lakana {
namespace {

// The worker couldn't add this rule, since the new /proc was mounted after it made the ruleset.
bool AllowOwnProc(int ruleset) {
  const int proc = ::open("/proc", O_PATH | O_CLOEXEC);
  return proc >= 0 && AddLandlockRule(ruleset, proc, kLandlockReadFile | kLandlockReadFolder) &&
         ::close(proc) == 0;
}

bool KeepOnlyCapabilities(uint32_t kept) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (::syscall(SYS_capget, &header, sets.data()) != 0) return false;
  sets = {{{sets[0].effective & kept, sets[0].permitted & kept, sets[0].inheritable & kept}}};
  return ::syscall(SYS_capset, &header, sets.data()) == 0;
}

}  // namespace

bool EnterSandbox(SandboxKind kind, int ruleset, bool has_own_proc) {
  if (kind == SandboxKind::kNone) return true;
  // Root's other capabilities bypass Landlock: they can read any process's memory, and load kernel
  // code. An ordinary user got every capability from its user namespace, and keeps none.
  constexpr uint32_t kHarmless = 1U << CAP_DAC_OVERRIDE | 1U << CAP_NET_BIND_SERVICE;
  const uint32_t kept = has_own_proc && ::geteuid() != 0 ? 0 : kHarmless;
  // With no_new_privs set, exec doesn't give root its capabilities back.
  return (!has_own_proc || AllowOwnProc(ruleset)) &&
         ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && KeepOnlyCapabilities(kept) &&
         ::syscall(kLandlockRestrictSelfCall, ruleset, 0) == 0 &&
         (kind == SandboxKind::kLandlock || EnterTruncationFilter());
}

}  // namespace lakana
