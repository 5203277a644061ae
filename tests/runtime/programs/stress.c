/* `stress cycles N` attaches and detaches N times while three threads call. */
#include <pthread.h>

#include "scenario.h"

TARGET long mix(long a, long b, long c) { return a * 3 + b * 5 + c; }

/* Both kinds of entry, placed so that every write to them straddles a cache line. */
long padded_across(long, long, long), short_jump_across(long, long, long),
    wide_across(long, long, long);
__asm__(
    ".macro function name, skip, before, nops\n"
    ".balign 64, 0xcc\n .fill \\skip, 1, 0xcc\n .fill \\before, 1, 0x90\n"
    ".globl \\name\n .type \\name, @function\n \\name:\n"
    ".if \\nops == 2\n nop\n nop\n .else\n .byte 0x0f, 0x1f, 0x44, 0, 0\n .endif\n"
    "lea (%rdi,%rdi,2), %rax\n lea (%rsi,%rsi,4), %rsi\n add %rsi, %rax\n add %rdx, %rax\n ret\n"
    ".endm\n .pushsection .text\n"
    "function padded_across, 61, 5, 2\n"
    "function short_jump_across, 58, 5, 2\n"
    "function wide_across, 62, 0, 5\n"
    ".popsection\n .purgem function");

static const char* const names[] = {"mix", "padded_across", "short_jump_across", "wide_across"};
static long (*const functions[])(long, long, long) = {mix, padded_across, short_jump_across,
                                                      wide_across};
static volatile int stop;
static volatile uint64_t open_cycle; /* 0 between a detach and the next attach. */
static volatile long late, unpaired, hooks_run;

static int lean(uint64_t* ctx) {
  if (tramp_attach_cookie(ctx) != open_cycle) ++late;
  ++hooks_run;
  return 0;
}

static int session(uint64_t* ctx) {
  const uint64_t cycle = tramp_attach_cookie(ctx);
  if (!tramp_session_is_return(ctx)) *tramp_session_cookie(ctx) = cycle;
  if (*tramp_session_cookie(ctx) != cycle) ++unpaired;
  for (int i = 0; i < 20; ++i) {
    if (cycle != open_cycle) ++late;
  }
  CHECK(ctx[2] == 7);
  ++hooks_run;
  return 0;
}

static void* call(void* unused) {
  for (long i = 0; !stop; ++i) {
    CHECK(mix(i, 2, 7) == i * 3 + 17 && functions[i % 4](i, 2, 7) == i * 3 + 17);
  }
  return unused;
}

static long resident_kb(void) {
  long pages = 0;
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(fscanf(file, "%*d %ld", &pages) == 1);
  fclose(file);
  return pages * 4;
}

static void cycle(uint64_t number) {
  const char* name = names[number % 2 ? 0 : number / 2 % 4];
  struct tramp_request wanted[] = {request(TRAMP_FSESSION, name, session),
                                   request(number % 3 ? TRAMP_FENTRY : TRAMP_FEXIT, name, lean)};
  struct tramp_link* links[2];
  const size_t count = number % 5 == 0 ? 2 : 1;
  open_cycle = number;
  for (size_t i = 0; i < count; ++i) {
    wanted[i].cookie = number;
    wanted[i].prototype = "long f(long, long, long)";
    links[i] = attach_request(wanted[i]);
  }
  for (size_t i = 0; i < count; ++i) detach(links[i]);
  open_cycle = 0;
}

SCENARIO(cycles) {
  enum { kWarmUp = 120 };
  const uint64_t count = arguments[0] != NULL ? strtoull(arguments[0], NULL, 10) : 1000;
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, call, NULL);
  uint64_t number = 1;
  for (; number <= kWarmUp; ++number) cycle(number);
  const size_t images = tramp_image_count();
  resident_kb();
  const long before = resident_kb();
  /* On a busy machine the callers may get no turn during a short run. */
  for (; number <= kWarmUp + count || hooks_run == 0; ++number) cycle(number);
  const long growth = resident_kb() - before;
  stop = 1;
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  fprintf(stderr, "%llu cycles: %ld hooks ran, %ld late, %ld unpaired, %zu images, %+ld KB\n",
          (unsigned long long)count, hooks_run, late, unpaired, tramp_image_count(), growth);
  CHECK(late == 0 && unpaired == 0 && tramp_image_count() == images && growth <= 256);
}
