#include "platform/supervisor/truncation_filter.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "platform/supervisor/system_calls.h"

namespace lakana {
namespace {

#if defined(__x86_64__)
constexpr uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
#error "The sandbox supports x86-64 and ARM64."
#endif
constexpr uint32_t kFirstX32Call = 0x40000000;

class FilterWriter {
 public:
  void Load(size_t offset) { Add(BPF_LD | BPF_W | BPF_ABS, static_cast<uint32_t>(offset)); }
  void Allow() { Add(BPF_RET | BPF_K, SECCOMP_RET_ALLOW); }
  void Fail(uint32_t error) { Add(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error); }

  // Compares the loaded word with `value`, and skips `if_true` or `if_false` instructions.
  void Jump(uint16_t test, uint32_t value, uint8_t if_true, uint8_t if_false) {
    steps_.push_back({static_cast<uint16_t>(BPF_JMP | test | BPF_K), if_true, if_false, value});
  }

  // FailCall and CheckOpenCall need the system call's number to be loaded.
  void FailCall(uint32_t call, uint32_t error) {
    Jump(BPF_JEQ, call, 0, 1);
    Fail(error);
  }

  // Landlock already checks an open for writing. Access mode 3 opens for neither reading nor
  // writing.
  void CheckOpenCall(uint32_t call, size_t flags_argument) {
    Jump(BPF_JEQ, call, 0, 6);
    Load(offsetof(seccomp_data, args) + (flags_argument * sizeof(uint64_t)));
    Add(BPF_ALU | BPF_AND | BPF_K, O_TRUNC | O_ACCMODE);
    Jump(BPF_JEQ, O_TRUNC | O_RDONLY, 2, 0);
    Jump(BPF_JEQ, O_TRUNC | O_ACCMODE, 1, 0);
    Allow();
    Fail(EACCES);
  }

  bool Install() {
    const sock_fprog program{static_cast<uint16_t>(steps_.size()), steps_.data()};
    return ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
  }

 private:
  void Add(uint16_t code, uint32_t value) { steps_.push_back({code, 0, 0, value}); }

  std::vector<sock_filter> steps_;
};

}  // namespace

bool EnterTruncationFilter() {
  FilterWriter filter;
  // The 32-bit interfaces number their calls differently.
  filter.Load(offsetof(seccomp_data, arch));
  filter.Jump(BPF_JEQ, kArchitecture, 1, 0);
  filter.Fail(ENOSYS);
  filter.Load(offsetof(seccomp_data, nr));
  filter.Jump(BPF_JGE, kFirstX32Call, 0, 1);
  filter.Fail(ENOSYS);

  filter.FailCall(SYS_truncate, EACCES);
  // A filter can't see the flags that these two pass in memory. Their callers fall back to openat.
  filter.FailCall(kOpenat2Call, ENOSYS);
  filter.FailCall(kIoUringSetupCall, ENOSYS);
  filter.CheckOpenCall(SYS_openat, 2);
#ifdef SYS_open
  filter.CheckOpenCall(SYS_open, 1);
#endif
  filter.Allow();
  return filter.Install();
}

}  // namespace lakana
