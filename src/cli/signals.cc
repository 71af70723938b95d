#include "cli/signals.h"

#include <sys/time.h>
#include <unistd.h>

#include <csignal>

namespace lakana::cli {
namespace {

Cancellation g_interrupt;
std::atomic<int64_t> g_more_seconds = 0;
std::atomic<Cancellation*> g_diverted = nullptr;

void Interrupt(int signal) {
  constexpr int kInterrupted = 130;
  if (Cancellation* work = g_diverted; work != nullptr && signal == SIGINT) return work->Cancel();
  if (g_interrupt.Cancelled()) ::_exit(kInterrupted);
  g_interrupt.Cancel();
  const itimerval last_moment{.it_value = {.tv_sec = 1 + g_more_seconds, .tv_usec = 800'000}};
  ::setitimer(ITIMER_REAL, &last_moment, nullptr);
}

}  // namespace

const Cancellation& HandleSignals() {
  struct sigaction action{};
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGALRM}) {
    // `nohup` asks us to outlive the terminal.
    ::sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;
    action = {};
    action.sa_handler = Interrupt;
    ::sigaction(signal, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return g_interrupt;
}

void AllowTimeToStop(int64_t seconds) { g_more_seconds = seconds; }

void DivertCtrlC(Cancellation* work) { g_diverted = work; }

void EndOnHangUp() {
  struct sigaction action{};
  ::sigaction(SIGHUP, nullptr, &action);
  if (action.sa_handler != SIG_IGN) std::signal(SIGHUP, SIG_DFL);
}

}  // namespace lakana::cli
