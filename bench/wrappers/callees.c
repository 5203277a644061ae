/* Compiled apart from their callers, so that nothing is inlined. */
#include <stdint.h>

long sum(long a, long b, long c) { return a + b + c; }

uint64_t seen_argument, seen_result;

int on_enter(const uint64_t* ctx) {
  seen_argument = ctx[0];
  return 0;
}

int on_return(const uint64_t* ctx) {
  seen_result = ctx[3];
  return 0;
}
