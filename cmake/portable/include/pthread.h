// Adds the function of glibc 2.30 that ../clock_wait.cc defines.
#pragma once

#include_next <pthread.h>

#ifdef __cplusplus
extern "C" __attribute__((visibility("hidden"))) int pthread_cond_clockwait(
    pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* deadline);
#endif
