/* How the functions of entries.s are patched, before there are threads and among them.
 * `entries toggles N` attaches and detaches N times for each method. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <sys/personality.h>
#include <ucontext.h>

#include "unmodified.h"

typedef long function(long);
function by_whole, by_hop, by_slide, by_pun, straddling, loop_at_two, cold_comes_back,
    table_comes_back, loop_after_push, loop_at_start, tiny_return, tiny_zero, tiny_same, tiny_jump,
    data_among_code, moves_operand, moves_branch, moves_call, moves_load;
extern function* first_callee;
extern const char after_moved_call[], *cold_part;

#define BYTES(function) ((volatile unsigned char*)(function))

/* Under both kinds of hook, it gives `result` for 100, runs each hook once, and gets its bytes
 * back. */
static void check_hooked(const char* name, function* it, long result) {
  unsigned char before[16];
  memcpy(before, it, sizeof before);
  const struct tramp_request ways[] = {raw(TRAMP_FSESSION, name, spoil),
                                       typed(TRAMP_FSESSION, name, count, "long f(long)")};
  for (int i = 0; i < 2; ++i) {
    fprintf(stderr, "%s\n", name);
    struct tramp_link* link = attach_request(ways[i]);
    CHECK(it(100) == result && counted(1));
    detach(link);
    CHECK(it(100) == result && counted(0) && memcmp(before, it, 5) == 0);
  }
}
#define CHECK_HOOKED(name) check_hooked(#name, name, 107)

/* With threads it may be refused, if it is not position-independent. */
static void check_or_refused(const char* name, function* it) {
  const struct tramp_request wanted = raw(TRAMP_FSESSION, name, count);
  struct tramp_link* link;
  const int is_hooked = tramp_attach(&wanted, 1, &link) == TRAMP_OK;
  CHECK(is_hooked || strstr(tramp_error(), "a branch leads into its first five bytes") != NULL);
  CHECK(it(100) == 107 && counted(is_hooked));
}

SCENARIO(each_method_changes_one_instruction) {
  start_a_thread();
  attach_request(raw(TRAMP_FSESSION, "by_*", count));
  CHECK(BYTES(by_whole)[0] == 0xe9 && BYTES(by_whole)[5] == 0x48);
  CHECK(BYTES(by_hop)[0] == 0xeb && BYTES(by_hop)[3] == 0x48);
  CHECK(BYTES(by_slide)[1] == 0x55 && BYTES(by_slide)[2] == 0xe9 && BYTES(by_slide)[7] == 0x48);
  CHECK(BYTES(by_pun)[0] == 0xe9 && BYTES(by_pun)[3] == 0x04 && BYTES(by_pun)[4] == 0x67);
  CHECK(by_whole(1) + by_hop(2) + by_slide(3) + by_pun(4) == 38 && counted(4));
}

SCENARIO(a_wide_patch_is_taken_back_among_threads_and_not_made_again) {
  struct tramp_link* link = attach_request(raw(TRAMP_FSESSION, "by_pun", count));
  CHECK(BYTES(by_pun)[0] == 0xe9 && BYTES(by_pun)[4] != 0x67 && by_pun(1) == 8 && counted(1));
  start_a_thread();
  detach(link);
  CHECK(BYTES(by_pun)[0] == 0x48 && BYTES(by_pun)[4] == 0x67);
  attach_request(raw(TRAMP_FSESSION, "by_pun", count));
  CHECK(BYTES(by_pun)[4] == 0x67 && by_pun(1) == 8 && counted(1));
}

SCENARIO(a_jump_that_cannot_change_in_one_store_stays) {
  CHECK_HOOKED(straddling);
  struct tramp_link* link = attach_request(raw(TRAMP_FSESSION, "straddling", count));
  start_a_thread();
  detach(link);
  CHECK(BYTES(straddling)[0] == 0xe9 && straddling(1) == 8 && counted(0));
  attach_request(raw(TRAMP_FSESSION, "straddling", count));
  CHECK(straddling(1) == 8 && counted(1));
}

SCENARIO(and_is_not_made_among_threads) {
  start_a_thread();
  expect_failure(raw(TRAMP_FENTRY, "straddling", count), TRAMP_REFUSED, "another thread");
}

SCENARIO(branches_into_the_first_bytes) {
  check_or_refused("loop_at_two", loop_at_two);
  check_or_refused("cold_comes_back", cold_comes_back);
  check_or_refused("table_comes_back", table_comes_back);
  check_or_refused("loop_after_push", loop_after_push);
#ifdef __PIE__
  CHECK(BYTES(loop_at_two)[0] == 0xe9 && BYTES(cold_comes_back)[0] == 0xe9 &&
        BYTES(table_comes_back)[0] == 0xe9);
#endif
}

SCENARIO(a_loop_to_the_first_byte_is_one_call) {
  attach_request(raw(TRAMP_FSESSION, "loop_at_start", count));
  CHECK(loop_at_start(142) == 107 && counted(1));
}

SCENARIO(a_cold_part_is_refused) {
  struct tramp_request wanted = raw(TRAMP_FENTRY, NULL, count);
  wanted.address = cold_part;
  expect_failure(wanted, TRAMP_REFUSED, "a part of another function");
  wanted.address = (const char*)by_whole + 5;
  expect_failure(wanted, TRAMP_NOT_FOUND, "starts at");
}

static void ignore_warning(const char* message, void* user) { (void)message, (void)user; }

SCENARIO(packed_neighbours) {
  tramp_on_warning(ignore_warning, NULL);
  CHECK(tramp_link_functions(attach_request(raw(TRAMP_FSESSION, "tiny_*", spoil))) == 3);
  expect_failure(raw(TRAMP_FENTRY, "tiny_return", count), TRAMP_REFUSED, "shorter than a jump");
  CHECK(BYTES(tiny_zero)[0] == 0xeb && BYTES(tiny_same)[0] == 0xeb && BYTES(tiny_jump)[0] == 0xeb);
  tiny_return(0);
  CHECK(tiny_zero(5) == 0 && tiny_same(5) == 5 && tiny_jump(5) == 12 && counted(3));
}

SCENARIO(data_is_no_padding) { CHECK_HOOKED(data_among_code); }

SCENARIO(moved_operands_and_branches) {
  CHECK_HOOKED(moves_operand);
  CHECK_HOOKED(moves_branch);
  attach_request(raw(TRAMP_FSESSION, "moves_branch", count));
  CHECK(moves_branch(-1) == 0 && counted(1));
}

static int pipe_ends[2];
static _Atomic int is_blocked;

static long block(long a) {
  char byte;
  CHECK(__builtin_return_address(0) == after_moved_call);
  is_blocked = 1;
  return a + 6 + read(pipe_ends[0], &byte, 1);
}

static void* call_and_block(void* unused) {
  CHECK(moves_call(100) == 107);
  return unused;
}

SCENARIO(a_moved_call_is_blocked_during_the_detach) {
  pthread_t thread;
  first_callee = block;
  CHECK(pipe(pipe_ends) == 0);
  struct tramp_link* link = attach_request(raw(TRAMP_FSESSION, "moves_call", count));
  pthread_create(&thread, NULL, call_and_block, NULL);
  while (!is_blocked) sched_yield();
  detach(link);
  CHECK(write(pipe_ends[1], "x", 1) == 1 && pthread_join(thread, NULL) == 0);
  CHECK(entries == 1 && exits == 0);
}

/* The frame that called `main` is the same in every backtrace that gets that far. */
static void* outermost;

static void check_backtrace(void) {
  void* frames[64];
  const int depth = backtrace(frames, 64);
  if (outermost == NULL) outermost = frames[depth - 1];
  CHECK(frames[depth - 1] == outermost);
}

static long* guarded;

static void mend_fault(int number) {
  (void)number;
  check_backtrace();
  mprotect(guarded, 4096, PROT_READ);
}

SCENARIO(a_moved_load_faults) {
  check_backtrace();
  guarded = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, mend_fault);
  attach_request(raw(TRAMP_FSESSION, "moves_load", count));
  CHECK(moves_load((long)guarded) == 7 && counted(1));
}

static void step_through(function* it, void (*on_step)(int, siginfo_t*, void*)) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
  __asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq" ::: "memory");
  const long result = it(100);
  __asm__ volatile("pushfq; andq $~0x100, (%%rsp); popfq" ::: "memory");
  CHECK(result == 107);
}

static uint64_t ip_of(void* context) { return ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP]; }

static struct tramp_image images[32];
static long steps_in_images;

static void trace_back_in_images(int number, siginfo_t* info, void* context) {
  (void)number, (void)info;
  for (int i = 0; i < 32; ++i) {
    if (ip_of(context) - images[i].address >= images[i].size) continue;
    ++steps_in_images;
    check_backtrace();
  }
}

static long add_seven(long a) { return a + 7; }

SCENARIO(backtrace_at_every_generated_instruction) {
  check_backtrace();
  first_callee = add_seven;
  attach_request(raw(TRAMP_FSESSION, "by_slide", spoil));
  attach_request(typed(TRAMP_FSESSION, "by_slide", count, "long f(long)"));
  attach_request(raw(TRAMP_FSESSION, "moves_call", count));
  attach_request(raw(TRAMP_FSESSION, "by_pun", count));
  for (size_t i = 0; i < tramp_image_count(); ++i)
    CHECK(tramp_image_info(i, &images[i]) == TRAMP_OK);
  step_through(by_slide, trace_back_in_images);
  step_through(moves_call, trace_back_in_images);
  step_through(by_pun, trace_back_in_images);
  CHECK(steps_in_images > 300 && counted(4));
}

static const char* const toggled_names[] = {"by_whole", "by_hop", "by_slide", "by_pun"};
static function* const toggled[] = {by_whole, by_hop, by_slide, by_pun};
static _Atomic int steps_to_go, is_parked;

static void park(int number, siginfo_t* info, void* context) {
  (void)number, (void)info, (void)context;
  if (--steps_to_go != 0) return;
  is_parked = 1;
  while (is_parked) sched_yield();
}

static void* call_step_by_step(void* it) {
  step_through(it, park);
  steps_to_go = -1;
  return NULL;
}

/* The signal's frame holds an address that no tool could find, and that the patch must leave valid.
 */
SCENARIO(a_handler_is_parked_at_each_instruction) {
  start_a_thread();
  for (int i = 0; i < 4; ++i) {
    for (int steps = 1; steps < 30; ++steps) {
      struct tramp_link* link = NULL;
      for (int round = 0; round < 2; ++round) {
        pthread_t thread;
        steps_to_go = steps;
        pthread_create(&thread, NULL, call_step_by_step, toggled[i]);
        while (!is_parked && steps_to_go >= 0) sched_yield();
        if (round == 0) link = attach_request(raw(TRAMP_FSESSION, toggled_names[i], count));
        if (round == 1) detach(link);
        is_parked = 0;
        pthread_join(thread, NULL);
      }
    }
  }
  CHECK(entries > 0);
}

static volatile int stop;
static volatile uint64_t open_cycle; /* 0 between a detach and the next attach. */
static volatile long late, unpaired, hooks_run;

static int watch_cycle(uint64_t* ctx) {
  const uint64_t cycle = tramp_attach_cookie(ctx);
  if (!tramp_session_is_return(ctx)) *tramp_session_cookie(ctx) = cycle;
  if (*tramp_session_cookie(ctx) != cycle) ++unpaired;
  if (cycle != open_cycle) ++late;
  ++hooks_run;
  return 0;
}

static void* call_until_stopped(void* it) {
  /* With few processors, a long run would spend most of its time waiting for a turn to toggle. */
  if (arguments[0] != NULL) CHECK(nice(8) != -1);
  for (long i = 0; !stop; ++i) CHECK(((function*)it)(i) == i + 7);
  return NULL;
}

SCENARIO(toggles) {
  const uint64_t cycles = arguments[0] != NULL ? strtoull(arguments[0], NULL, 10) : 300;
  for (int i = 0; i < 4; ++i) {
    pthread_t threads[3];
    stop = hooks_run = 0;
    for (int t = 0; t < 3; ++t) pthread_create(&threads[t], NULL, call_until_stopped, toggled[i]);
    /* On a busy machine the callers may get no turn during a short run. */
    for (uint64_t cycle = 1; cycle <= cycles || hooks_run == 0; ++cycle) {
      struct tramp_request wanted =
          cycle % 2 ? raw(TRAMP_FSESSION, toggled_names[i], watch_cycle)
                    : typed(TRAMP_FSESSION, toggled_names[i], watch_cycle, "long f(long)");
      open_cycle = wanted.cookie = cycle;
      detach(attach_request(wanted));
      open_cycle = 0;
    }
    stop = 1;
    for (int t = 0; t < 3; ++t) pthread_join(threads[t], NULL);
    fprintf(stderr, "%s: %llu toggles, %ld hooks ran, %ld late, %ld unpaired, %zu images, %ld KB\n",
            toggled_names[i], (unsigned long long)cycles, hooks_run, late, unpaired,
            tramp_image_count(), resident_kb());
    CHECK(late == 0 && unpaired == 0 && tramp_image_count() <= 3 * (size_t)(i + 1));
  }
}

static void set_byte(volatile unsigned char* byte, unsigned char value) {
  void* page = (void*)((uintptr_t)byte & ~(uintptr_t)4095);
  CHECK(mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
  *byte = value;
}

SCENARIO(a_breakpoint_is_neither_borrowed_nor_overwritten) {
  volatile int borrowed =
      3; /* A constant would make a pointer into the function, and so a target. */
  start_a_thread();
  for (int round = 0; round < 2; ++round) {
    set_byte(BYTES(by_pun) + borrowed, 0xcc);
    expect_failure(raw(TRAMP_FSESSION, "by_pun", count), TRAMP_REFUSED, "a breakpoint");
    set_byte(BYTES(by_pun) + borrowed, 0x04);
    CHECK_HOOKED(by_pun);
  }
}

/* Maps all that is free between the two, in ever smaller pieces. */
static void fill_gaps(uintptr_t start, uintptr_t end) {
  void* got = mmap((void*)start, end - start, PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  if (got != MAP_FAILED || end - start <= 4096) return;
  const uintptr_t middle = (start + (end - start) / 2) & ~(uintptr_t)4095;
  fill_gaps(start, middle);
  fill_gaps(middle, end);
}

static void fill_around_program(void) {
  const uintptr_t here = (uintptr_t)by_pun & ~(uintptr_t)4095, reach = 1UL << 31;
  fill_gaps(here > reach ? here - reach : 1 << 16, here + reach);
}

SCENARIO(no_free_address_for_a_trampoline) {
  fill_around_program();
  expect_failure(raw(TRAMP_FSESSION, "by_whole", count), TRAMP_SYSTEM, "no address space is free");
  CHECK(BYTES(by_whole)[0] == 0xb8 && by_whole(1) == 8);
}

SCENARIO(no_free_address_for_a_pun) {
  CHECK_HOOKED(by_whole);
  start_a_thread();
  fill_around_program();
  expect_failure(raw(TRAMP_FSESSION, "by_pun", count), TRAMP_REFUSED,
                 "no place for a shorter jump");
  CHECK_HOOKED(by_hop);
}

SCENARIO(at_the_limit_on_mappings) {
  enum { kMost = 1 << 17 };
  CHECK_HOOKED(by_whole);
  start_a_thread();
  char* pages =
      mmap(NULL, 8192L * kMost, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  long made = 0;
  while (made < kMost && mprotect(pages + 8192 * made, 4096, PROT_READ) == 0) ++made;
  if (made == kMost) return (void)fputs("skipped: the limit is too high to reach\n", stderr);
  const struct tramp_request wanted = raw(TRAMP_FSESSION, "by_pun", count);
  struct tramp_link* link;
  CHECK(tramp_attach(&wanted, 1, &link) != TRAMP_OK && by_pun(1) == 8 && counted(0));
  munmap(pages, 8192L * kMost);
  CHECK_HOOKED(by_pun);
}

SCENARIO(with_randomisation_off) {
  if ((personality(0xffffffff) & ADDR_NO_RANDOMIZE) == 0) {
    if (personality(ADDR_NO_RANDOMIZE) < 0) return (void)fputs("skipped: it stays on\n", stderr);
    execv("/proc/self/exe", arguments - 2);
  }
  CHECK_HOOKED(by_whole);
  start_a_thread();
  CHECK_HOOKED(by_hop);
  CHECK_HOOKED(by_slide);
  CHECK_HOOKED(by_pun);
}
