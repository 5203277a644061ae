/* A libc function that uftrace's entry stub calls does what any function may: with no argument it
   changes xmm0, and with one it walks the stack. */
#include <execinfo.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile int is_armed;
static int walks;

__attribute__((no_instrument_function)) int clock_gettime(clockid_t clock, struct timespec* now) {
  void* addresses[32];
  if (is_armed && walks) backtrace(addresses, 32);
  if (is_armed) __asm__ volatile("pxor %%xmm0, %%xmm0" ::: "xmm0");
  return (int)syscall(SYS_clock_gettime, clock, now);
}

__attribute__((noipa)) double twice(double x) {
  is_armed = 0;
  return 2 * x;
}

__attribute__((no_instrument_function)) int main(int argc, char** argv) {
  walks = argc > 1;
  twice(0); /* uftrace sets itself up. */
  printf("%g", twice(1.5));
  is_armed = 1;
  printf(" %g\n", twice(1.5));
}
