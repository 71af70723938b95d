#include "platform/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include <fmt/format.h>

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "platform/file_system.h"
#include "platform/supervisor/supervisor.h"
#include "platform/supervisor/system_calls.h"

namespace lakana {
namespace {

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// What a child needs in order to become a program.
struct Launch {
  std::vector<char*> arguments;
  std::vector<char*> variables;
  const char* directory;
  std::vector<Fd> descriptors;
  Fd failures;  // A pipe that gets errno, or is closed once the program has started.
};

// Runs in a child of vfork, which shares our memory. So it makes nothing but system calls.
[[noreturn]] void BecomeProgram(const Launch& launch) {
  const struct sigaction standard{};
  for (int signal = 1; signal < NSIG; ++signal) ::sigaction(signal, &standard, nullptr);
  bool is_ready = ::setpgid(0, 0) == 0;
  int next = 0;
  for (const Fd& fd : launch.descriptors) is_ready = is_ready && ::dup2(fd.get(), next++) >= 0;
  int failures = launch.failures.get();
  if (is_ready && ::dup3(failures, next, O_CLOEXEC) >= 0) {
    failures = next;
    CloseFrom(next + 1);
    sigset_t none;
    sigemptyset(&none);
    if ((*launch.directory == '\0' || ::chdir(launch.directory) == 0) &&
        ::sigprocmask(SIG_SETMASK, &none, nullptr) == 0) {
      ::execve(launch.arguments.front(), launch.arguments.data(), launch.variables.data());
    }
  }
  const int failure = errno;
  [[maybe_unused]] const ssize_t written = ::write(failures, &failure, sizeof failure);
  ::_exit(kCannotRun);
}

// posix_spawn can't close the other descriptors before glibc 2.34. Returns -1 on failure.
pid_t StartChild(const Launch& launch) {
  // None of our signal handlers may run in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const pid_t pid = ::vfork();
  if (pid == 0) BecomeProgram(launch);
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return pid;
}

}  // namespace

Subprocess::Subprocess(const Command& command, const std::vector<int>& descriptors) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment.value_or(ProcessEnvironment())) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  // Duplicate the descriptors above the child's range, so that placing one can't overwrite another.
  const auto duplicate = [&](int fd) {
    Fd copy(::fcntl(fd, F_DUPFD_CLOEXEC, static_cast<int>(descriptors.size()) + 1));
    if (!copy) throw SystemError("can't start " + arguments.front());
    return copy;
  };
  Launch launch{Pointers(arguments), Pointers(variables), command.directory.c_str()};
  const Fd null = OpenFile("/dev/null", O_RDWR);
  for (const int fd : descriptors)
    launch.descriptors.push_back(duplicate(fd < 0 ? null.get() : fd));
  Pipe failures;
  launch.failures = duplicate(failures.write.get());
  failures.write.Close();

  pid_ = StartChild(launch);
  if (pid_ < 0) throw SystemError("can't start " + arguments.front());
  launch.failures.Close();
  int failure = 0;
  while (::read(failures.read.get(), &failure, sizeof failure) < 0 && errno == EINTR) {
  }
  if (failure != 0) {
    Wait();
    errno = failure;
    throw SystemError("can't start " + arguments.front());
  }
}

Subprocess::~Subprocess() {
  SignalGroup(SIGKILL);
  Wait();
}

void Subprocess::SignalGroup(int signal) const {
  // Once the process is reaped, its id may be reused by another process.
  if (!status_) ::kill(-pid_, signal);
}

int Subprocess::Wait() {
  if (status_) return *status_;
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  status_ = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  return *status_;
}

void Exec(std::vector<std::string> arguments) {
  ::execv(arguments.front().c_str(), Pointers(arguments).data());
  std::perror(arguments.front().c_str());
  ::_exit(kCannotRun);
}

std::string DescribeExit(int status) {
  if (status >= 0) return fmt::format("exited with code {}", status);
#define LAKANA_NAMED(signal) std::pair(signal, #signal)
  for (const auto& [signal, name] :
       {LAKANA_NAMED(SIGABRT), LAKANA_NAMED(SIGALRM), LAKANA_NAMED(SIGBUS), LAKANA_NAMED(SIGFPE),
        LAKANA_NAMED(SIGHUP), LAKANA_NAMED(SIGILL), LAKANA_NAMED(SIGINT), LAKANA_NAMED(SIGKILL),
        LAKANA_NAMED(SIGPIPE), LAKANA_NAMED(SIGQUIT), LAKANA_NAMED(SIGSEGV), LAKANA_NAMED(SIGSYS),
        LAKANA_NAMED(SIGTERM), LAKANA_NAMED(SIGTRAP), LAKANA_NAMED(SIGUSR1), LAKANA_NAMED(SIGUSR2),
        LAKANA_NAMED(SIGXCPU), LAKANA_NAMED(SIGXFSZ)}) {
    if (signal == -status) return fmt::format("was killed by {}", name);
  }
#undef LAKANA_NAMED
  return fmt::format("was killed by signal {}", -status);
}

Pipe::Pipe() {
  std::array<int, 2> fds{};
  if (::pipe2(fds.data(), O_CLOEXEC) != 0) throw SystemError("can't make a pipe");
  read = Fd(fds[0]);
  write = Fd(fds[1]);
}

Captured Capture(const Command& command, std::string_view input, const Cancellation& cancel) {
  const Fd in = MemoryFile(input);
  Pipe out;
  Pipe err;
  Subprocess child(command, {in.get(), out.write.get(), err.write.get()});
  out.write.Close();
  err.write.Close();

  Captured captured;
  std::array<pollfd, 2> fds = {{{out.read.get(), POLLIN}, {err.read.get(), POLLIN}}};
  std::array<char, 16 << 10> buffer;
  while (fds[0].fd >= 0 || fds[1].fd >= 0) {
    cancel.Check();
    if (::poll(fds.data(), fds.size(), kCancelPoll.count()) <= 0) continue;
    for (pollfd& fd : fds) {
      if (fd.revents == 0) continue;
      const size_t count = ReadSome(fd.fd, buffer.data(), buffer.size(), "a process's output");
      (fd.fd == out.read.get() ? captured.out : captured.err).append(buffer.data(), count);
      if (count == 0) fd.fd = -1;
    }
  }
  captured.status = child.Wait();
  return captured;
}

std::vector<fs::path> ProgramFolders() {
  std::vector<fs::path> folders;
  for (const fs::path folder : Split(EnvironmentVariable("PATH").value_or(""), ':')) {
    if (folder.is_absolute()) folders.push_back(folder);
  }
  return folders;
}

bool IsProgram(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

std::optional<fs::path> FindOnPath(std::string_view program) {
  for (const fs::path& folder : ProgramFolders()) {
    if (IsProgram(folder / program)) return folder / program;
  }
  return std::nullopt;
}

}  // namespace lakana
