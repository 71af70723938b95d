#include "platform/supervisor/pid_namespace.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <string>

#include "platform/supervisor/system_calls.h"

namespace lakana {
namespace {

bool WriteKernelSetting(const char* path, const std::string& text) {
  const int file = ::open(path, O_WRONLY | O_CLOEXEC);
  return file >= 0 && ::write(file, text.data(), text.size()) == std::ssize(text) &&
         ::close(file) == 0;
}

// An ordinary user needs a user namespace first, and stays the same user in it.
bool Unshare() {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (user == 0) return ::unshare(CLONE_NEWPID) == 0;
  const auto to_itself = [](id_t id) {
    return std::to_string(id) + " " + std::to_string(id) + " 1";
  };
  return ::unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0 &&
         WriteKernelSetting("/proc/self/setgroups", "deny") &&
         WriteKernelSetting("/proc/self/uid_map", to_itself(user)) &&
         WriteKernelSetting("/proc/self/gid_map", to_itself(group));
}

bool MountOwnProc() {
  // Make the mounts slaves, so that the new mount can't propagate to the host.
  return ::unshare(CLONE_NEWNS) == 0 &&
         ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 &&
         ::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0;
}

// Runs as process 1 of the namespace. The task can't be process 1, which ignores fatal signals from
// its own namespace.
[[noreturn]] void RunInit(int lifeline) {
  ::dup2(lifeline, STDIN_FILENO);
  CloseFrom(1);
  std::signal(SIGCHLD, SIG_IGN);  // Reaps orphans.
  char never = 0;
  while (::read(STDIN_FILENO, &never, 1) < 0 && errno == EINTR) {
  }
  ::_exit(0);
}

bool SucceedsInFork(bool (*step)()) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(step() ? 0 : 1);
  int status = 0;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

bool CanUsePidNamespace() {
  // The innermost fork is process 1 of its namespace, so that nothing is left behind.
  return SucceedsInFork([] { return Unshare() && SucceedsInFork(MountOwnProc); });
}

std::optional<PidNamespace> OpenPidNamespace() {
  std::array<int, 2> lifeline{};
  if (!Unshare() || ::pipe2(lifeline.data(), O_CLOEXEC) != 0) return std::nullopt;
  const pid_t init = ::fork();
  if (init < 0) return std::nullopt;
  if (init == 0) RunInit(lifeline[0]);
  ::close(lifeline[0]);
  return PidNamespace{init, lifeline[1]};
}

bool EnterPidNamespace(const PidNamespace& pids) {
  ::close(pids.lifeline);
  return MountOwnProc();
}

}  // namespace lakana
