/* Counts the calls of each function and the time in them, and reports as the program ends. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <trampc/hooks.h>

enum { kRows = 4096 };

static struct row {
  const char* name;
  unsigned long calls, nanoseconds;
} rows[kRows];

/* Each function has one string, so its address will do as the key. */
static struct row* row_of(const char* name) {
  for (size_t i = (uintptr_t)name % kRows;; i = (i + 1) % kRows) {
    const char* owner = NULL;
    __atomic_compare_exchange_n(&rows[i].name, &owner, name, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    if (owner == NULL || owner == name) return &rows[i];
  }
}

/* An fsession hook: it runs before the function and after it. */
int profile(uint64_t* ctx) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  const uint64_t now = time.tv_sec * 1000000000UL + time.tv_nsec;
  if (!tramp_session_is_return(ctx)) {
    *tramp_session_cookie(ctx) = now;
    return 0;
  }
  struct row* row = row_of(tramp_func_name(ctx));
  __atomic_fetch_add(&row->calls, 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(&row->nanoseconds, now - *tramp_session_cookie(ctx), __ATOMIC_RELAXED);
  return 0;
}

static int by_time(const void* a, const void* b) {
  const struct row *first = a, *second = b;
  return (first->nanoseconds < second->nanoseconds) - (first->nanoseconds > second->nanoseconds);
}

__attribute__((destructor)) static void report(void) {
  qsort(rows, kRows, sizeof rows[0], by_time);
  for (const struct row* row = rows; row < rows + kRows; ++row) {
    if (row->calls != 0)
      fprintf(stderr, "%s: %lu calls, %lu ns\n", row->name, row->calls, row->nanoseconds);
  }
}
