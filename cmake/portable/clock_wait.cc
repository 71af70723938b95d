// Built for glibc 2.28, std::condition_variable would time its waits by the wall clock, so setting
// that clock back would stall a worker. This makes it use the steady clock wherever glibc can.
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>

namespace {

std::chrono::nanoseconds Since(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::chrono::nanoseconds Now(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return Since(now);
}

}  // namespace

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  static const auto kGlibcs = reinterpret_cast<decltype(&pthread_cond_clockwait)>(
      ::dlsym(RTLD_NEXT, "pthread_cond_clockwait"));
  if (kGlibcs != nullptr) return kGlibcs(condition, mutex, clock, deadline);

  // The caller reads its own clock again, so it takes an early return for a spurious wake-up.
  const std::chrono::nanoseconds longest = std::chrono::hours(1);
  const auto end = Now(CLOCK_REALTIME) + std::min(Since(*deadline) - Now(clock), longest);
  const timespec wall{end.count() / std::nano::den, end.count() % std::nano::den};
  return ::pthread_cond_timedwait(condition, mutex, &wall);
}
