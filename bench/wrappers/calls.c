/* Times an entry and an exit hook on sum(), by each way of attaching them, in interleaved rounds.
 */
#include <errno.h>
#include <ffi.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

typedef long Sum(long, long, long);
Sum sum, with_errno, without_errno; /* The last two are trampc's. */
int on_enter(const uint64_t* ctx);
int on_return(const uint64_t* ctx);
extern uint64_t seen_argument, seen_result;

/* The least that a compiler can do: no func_meta, address, run_ctx or errno. */
static long by_compiler(long a, long b, long c) {
  uint64_t ctx[4];
  ctx[0] = a;
  ctx[1] = b;
  ctx[2] = c;
  on_enter(ctx);
  ctx[3] = sum(ctx[0], ctx[1], ctx[2]);
  on_return(ctx);
  return ctx[3];
}

static long by_compiler_with_errno(long a, long b, long c) {
  uint64_t ctx[4];
  ctx[0] = a;
  ctx[1] = b;
  ctx[2] = c;
  int saved = errno;
  on_enter(ctx);
  errno = saved;
  ctx[3] = sum(ctx[0], ctx[1], ctx[2]);
  saved = errno;
  on_return(ctx);
  errno = saved;
  return ctx[3];
}

static void in_closure(ffi_cif* cif, void* result, void** arguments, void* data) {
  uint64_t ctx[4];
  for (int i = 0; i < 3; ++i) ctx[i] = *(long*)arguments[i];
  on_enter(ctx);
  ffi_call(cif, FFI_FN(data), result, arguments);
  ctx[3] = *(long*)result;
  on_return(ctx);
}

static Sum* make_closure(void) {
  static ffi_type* types[] = {&ffi_type_slong, &ffi_type_slong, &ffi_type_slong};
  static ffi_cif cif;
  void* code;
  ffi_closure* closure = ffi_closure_alloc(sizeof *closure, &code);
  ffi_prep_cif(&cif, FFI_DEFAULT_ABI, 3, &ffi_type_slong, types);
  ffi_prep_closure_loc(closure, &cif, in_closure, (void*)sum, code);
  return (Sum*)code;
}

enum { kCalls = 20000, kRounds = 1000 };

static double time_round(Sum* volatile target) {
  Sum* const function = target;
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (long i = 0; i < kCalls; ++i) function(i, 1, 2);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / kCalls;
}

int main(void) {
  struct {
    const char* name;
    Sum* function;
    double best;
  } ways[] = {{"compiler-built wrapper", by_compiler, 1e9},
              {"libffi closure", make_closure(), 1e9},
              {"compiler-built, errno kept", by_compiler_with_errno, 1e9},
              {"trampc", with_errno, 1e9},
              {"trampc, keep_errno=false", without_errno, 1e9}};
  const int count = sizeof ways / sizeof *ways;
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < count; ++i) {
      seen_argument = seen_result = 0;
      const double time = time_round(ways[i].function);
      if (seen_argument != kCalls - 1 || seen_result != kCalls + 2) return 1;
      if (time < ways[i].best) ways[i].best = time;
    }
  }
  printf("%-28s %8s %10s %9s\n", "", "ns", "x wrapper", "x libffi");
  for (int i = 0; i < count; ++i) {
    printf("%-28s %8.2f %10.2f %9.3f\n", ways[i].name, ways[i].best, ways[i].best / ways[0].best,
           ways[i].best / ways[1].best);
  }
  return 0;
}
