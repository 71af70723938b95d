#include "platform/supervisor/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <optional>

#include "platform/supervisor/pid_namespace.h"
#include "platform/supervisor/process_table.h"
#include "platform/supervisor/system_calls.h"

namespace lakana {
namespace {

[[noreturn]] void ReportAndExit(int status) {
  ::dprintf(kSupervisorStatusFd, "%d", status);
  CloseFrom(0);  // Now, so that the worker needn't wait while our memory is freed.
  ::_exit(0);
}

// Blocks the signals that a supervisor acts on, and returns a descriptor that delivers them.
int WatchSignals() {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT}) sigaddset(&watched, signal);
  ::sigprocmask(SIG_BLOCK, &watched, nullptr);
  return ::signalfd(-1, &watched, SFD_CLOEXEC);
}

// Returns the command's exit code or negated signal, or nullopt if it has to be killed.
std::optional<int> WaitForCommand(pid_t command, int signals) {
  std::array<pollfd, 2> fds = {{{kSupervisorControlFd, POLLIN}, {signals, POLLIN}}};
  while (true) {
    if (::poll(fds.data(), fds.size(), -1) < 0) continue;
    if (fds[1].revents != 0) {
      signalfd_siginfo info{};
      if (::read(signals, &info, sizeof info) < 0 || info.ssi_signo != SIGCHLD) return std::nullopt;
      int status = 0;
      for (pid_t reaped = 0; (reaped = ::waitpid(-1, &status, WNOHANG)) > 0;) {
        if (reaped == command) return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
      }
    }
    if (fds[0].revents != 0) {
      char request = 0;
      if (::read(kSupervisorControlFd, &request, 1) != 1) return std::nullopt;
      if (::kill(-command, SIGTERM) != 0) ::kill(command, SIGTERM);
    }
  }
}

void KillDescendants(const std::optional<PidNamespace>& pids) {
  // The kernel ends a namespace with its first process, which is quicker than the search below.
  if (pids && ::waitpid(pids->init, nullptr, WNOHANG) == 0) {
    ::kill(pids->init, SIGKILL);
    while (::wait(nullptr) > 0) {
    }
  }
  // Only direct children are killed, since their ids can't be reused until we reap them. When one
  // dies, its children are reparented to us, so this repeats until none is left.
  const pid_t self = ::getpid();
  for (pid_t reaped = 0; (reaped = ::waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (reaped > 0) continue;
    for (const ProcessEntry& process : ListProcesses()) {
      if (process.parent == self) ::kill(process.id, SIGKILL);
    }
    ::usleep(1000);
  }
}

// Gives up the supervisor's descriptors, session and signal mask. There may be no exec to do that.
void LeaveSupervisor(int signals) {
  for (const int fd : {signals, kSupervisorStatusFd, kSupervisorRulesetFd}) ::close(fd);
  const int null = ::open("/dev/null", O_RDONLY);
  if (::dup2(null, kSupervisorControlFd) < 0) {
    std::perror("can't open /dev/null");
    ::_exit(kCannotRun);
  }
  ::close(null);
  ::setsid();
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

void ForkSupervised(SandboxKind sandbox, bool can_isolate) {
  const auto require = [](bool succeeded, const char* failure) {
    if (succeeded) return;
    std::perror(failure);
    ReportAndExit(kCannotRun);
  };
  const int signals = WatchSignals();
  require(signals >= 0 && ::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "can't supervise");
  std::optional<PidNamespace> pids;
  if (sandbox != SandboxKind::kNone && can_isolate) {
    pids = OpenPidNamespace();
    require(pids.has_value(), "can't make the sandbox");
  }

  const pid_t supervisor = ::getpid();
  const pid_t command = ::fork();
  require(command >= 0, "can't start a process");
  if (command > 0) {
    const std::optional<int> status = WaitForCommand(command, signals);
    if (!status) ::kill(-command, SIGKILL);
    KillDescendants(pids);
    ReportAndExit(status.value_or(-SIGKILL));
  }

  if ((pids && !EnterPidNamespace(*pids)) ||
      !EnterSandbox(sandbox, kSupervisorRulesetFd, /*has_own_proc=*/pids.has_value())) {
    std::perror("can't enter the sandbox");
    ::_exit(kCannotRun);
  }
  // The supervisor may have died before this call. In a namespace, its death ends us anyway.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (!pids && ::getppid() != supervisor) ::_exit(kCannotRun);
  LeaveSupervisor(signals);
}

}  // namespace lakana
