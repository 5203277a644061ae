/* For the programs that are built with no flag for hooks. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "scenario.h"

static _Atomic long entries, exits;

static inline int count(uint64_t* ctx) {
  ++*(tramp_session_is_return(ctx) ? &exits : &entries);
  return 0;
}

/* Whether so many calls have begun and ended since it was last asked. */
static inline int counted(long calls) {
  const int is_right = entries == calls && exits == calls;
  if (!is_right) fprintf(stderr, "%ld entries and %ld exits\n", (long)entries, (long)exits);
  entries = exits = 0;
  return is_right;
}

/* It calls out, and spoils every register that the ABI lets it. */
static inline int spoil(uint64_t* ctx) {
  char text[40];
  snprintf(text, sizeof text, "%g %Lg", 1.5, 2.5L);
  if (__builtin_cpu_supports("avx")) __asm__ volatile("vzeroall");
  if (__builtin_cpu_supports("avx512bw")) {
    __asm__ volatile(
        ".irp n, 16, 23, 31\n vpxord %zmm\\n, %zmm\\n, %zmm\\n\n .endr\n"
        ".irp n, 0, 1, 7\n kxorq %k\\n, %k\\n, %k\\n\n .endr");
  }
  __asm__ volatile(
      ".irp r, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11\n mov $-1, %%\\r\n .endr\n"
      ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n pcmpeqd %%xmm\\n, %%xmm\\n\n"
      ".endr\n .rept 8\n fldpi\n .endr\n .rept 8\n fstp %%st(0)\n .endr" ::
          : "rax", "rdi", "rsi", "rdx", "rcx", "r8", "r9", "r10", "r11", "memory");
  ++*(tramp_session_is_return(ctx) ? &exits : &entries);
  return 0;
}

static inline struct tramp_request raw(enum tramp_kind kind, const char* function,
                                       hook_function* hook) {
  struct tramp_request wanted = request(kind, function, hook);
  wanted.flags = TRAMP_RAW;
  return wanted;
}

static inline struct tramp_request typed(enum tramp_kind kind, const char* function,
                                         hook_function* hook, const char* prototype) {
  struct tramp_request wanted = request(kind, function, hook);
  wanted.prototype = prototype;
  return wanted;
}

static inline void* idle(void* unused) {
  for (;;) pause();
  return unused;
}

/* From here on, a patch must lie inside one instruction. */
static inline void start_a_thread(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
}

static inline long resident_kb(void) {
  long pages = 0;
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(fscanf(file, "%*d %ld", &pages) == 1);
  fclose(file);
  return pages * 4;
}
