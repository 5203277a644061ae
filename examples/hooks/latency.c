/* A histogram of how long calls take. The session cookie carries each call's start to its end. */
#include <stdio.h>
#include <time.h>
#include <trampc/hooks.h>

static uint64_t calls[64];

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

SEC("fsession/parse_*")
int timed(uint64_t* ctx) {
  uint64_t* started = tramp_session_cookie(ctx);
  if (tramp_session_is_return(ctx)) {
    __atomic_add_fetch(&calls[63 - __builtin_clzll((now() - *started) | 1)], 1, __ATOMIC_RELAXED);
  } else {
    *started = now();
  }
  return 0;
}

SEC("perfhook:record_end")
void report(const struct tramp_record* record) {
  uint64_t total = 0;
  for (int i = 0; i < 64; ++i) total += calls[i];
  fprintf(stderr, "%lu calls of %zu functions\n", total, record->attachment_count);
  for (int i = 0; i < 64; ++i) {
    if (calls[i] == 0) continue;
    fprintf(stderr, "%12llu ns %10lu %.*s\n", 1ull << i, calls[i], (int)(40 * calls[i] / total),
            "########################################");
  }
}
