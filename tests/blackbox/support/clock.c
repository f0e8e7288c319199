// Preloaded into the server, so that its wall clock can be wrong while the machine's is left alone.
//
// The link that CLOCK_ERROR names has the error, in seconds, as its target.

#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = syscall(SYS_clock_gettime, clock, time);
  char seconds[32] = {0};
  if (result == 0 && clock == CLOCK_REALTIME && readlink(getenv("CLOCK_ERROR"), seconds, sizeof seconds - 1) > 0) {
    time->tv_sec += atoll(seconds);
  }
  return result;
}
