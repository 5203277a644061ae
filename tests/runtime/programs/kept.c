/* A caller keeps whatever it has in the registers that its callee leaves alone. */
#define _GNU_SOURCE
#include "unmodified.h"

struct state {
  uint64_t generals[8]; /* rax is the result. */
  uint64_t vectors[32][8];
  uint64_t masks[8];
};

/* `leaf` writes only rax. The callers load every other register, call it, and store them. */
long leaf(long a);
void call_with_xmm(struct state*), call_with_ymm(struct state*), call_with_zmm(struct state*);
#define LOW "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15"
#define HIGH "16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31"
__asm__(
    ".macro generals load\n .set at, 0\n .irp r, rdi, rsi, rdx, rcx, r8, r9, r10, r11\n"
    ".if \\load\n mov at(%rbx), %\\r\n .else\n mov %\\r, at(%rbx)\n .endif\n .set at, at + 8\n"
    ".endr\n .endm\n"
    ".macro caller kind, move, masks, numbers:vararg\n .type call_with_\\kind, @function\n"
    "call_with_\\kind: push %rbx\n mov %rdi, %rbx\n"
    ".irp n, \\numbers\n \\move 64 + 64 * \\n(%rbx), %\\kind\\n\n .endr\n"
    ".if \\masks\n .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n kmovq 2112 + 8 * \\n(%rbx), %k\\n\n .endr\n "
    ".endif\n"
    "generals 1\n call leaf\n generals 0\n"
    ".irp n, \\numbers\n \\move %\\kind\\n, 64 + 64 * \\n(%rbx)\n .endr\n"
    ".if \\masks\n .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n kmovq %k\\n, 2112 + 8 * \\n(%rbx)\n .endr\n "
    ".endif\n"
    "pop %rbx\n ret\n .size call_with_\\kind, . - call_with_\\kind\n .endm\n"
    ".pushsection .text\n .balign 16\n .type leaf, @function\n"
    "leaf: lea 1000(%rdi), %rax\n ret\n .size leaf, . - leaf\n"
    "caller xmm, movups, 0, " LOW "\n caller ymm, vmovups, 0, " LOW
    "\n"
    "caller zmm, vmovups, 1, " LOW ", " HIGH "\n .popsection");

static void check_all_kept(void) {
  static struct state before, after;
  for (size_t i = 0; i < sizeof before / 8; ++i) ((uint64_t*)&before)[i] = 0x0101010101010101 + i;
  after = before;
  call_with_xmm(&after);
  if (__builtin_cpu_supports("avx")) call_with_ymm(&after);
  if (__builtin_cpu_supports("avx512bw")) call_with_zmm(&after);
  CHECK(memcmp(&before, &after, sizeof before) == 0);
}

static volatile double sum;

/* These call nothing, so the trampoline keeps only what they write. */
static int write_some_generals(uint64_t* ctx) {
  __asm__ volatile("mov $-1, %%r9; mov $-1, %%cl" ::: "r9", "rcx");
  ++entries;
  return (int)ctx[0];
}

static int write_some_vectors(uint64_t* ctx) {
  __asm__ volatile("pcmpeqd %%xmm12, %%xmm12" ::: "xmm12");
  sum += (double)(long)ctx[0];
  ++entries;
  return 0;
}

static __attribute__((noinline)) void helper(void) { __asm__ volatile("mov $-1, %%r8" ::: "r8"); }

static int call_a_helper(uint64_t* ctx) {
  (void)ctx;
  helper();
  ++entries;
  return 0;
}

static void* check_on_a_new_thread(void* unused) { return check_all_kept(), unused; }

SCENARIO(under_every_kind_of_hook) {
  if (!__builtin_cpu_supports("avx512bw")) fputs("skipped: zmm and mask registers\n", stderr);
  hook_function* const hooks[] = {spoil, write_some_generals, write_some_vectors, call_a_helper};
  const enum tramp_kind kinds[] = {TRAMP_FENTRY, TRAMP_FEXIT, TRAMP_FSESSION};
  for (int i = 0; i < 4 * 3 * 2; ++i) {
    pthread_t thread;
    struct tramp_link* link =
        attach_request(i % 2 ? raw(kinds[i / 2 % 3], "leaf", hooks[i / 6])
                             : typed(kinds[i / 2 % 3], "leaf", hooks[i / 6], "long f(long)"));
    entries = 0;
    check_all_kept();
    pthread_create(&thread, NULL, check_on_a_new_thread, NULL);
    pthread_join(thread, NULL);
    CHECK(entries >= 2);
    detach(link);
  }
}

static int check_in_a_hook(uint64_t* ctx) { return (void)ctx, check_all_kept(), 0; }

SCENARIO(on_a_miss) {
  struct tramp_link* link = attach_request(raw(TRAMP_FSESSION, "leaf", check_in_a_hook));
  CHECK(leaf(1) == 1001 && tramp_link_misses(link) >= 2);
}

static int change_argument(uint64_t* ctx) { return tramp_set_arg(ctx, 0, 5L), 0; }
static long replace_result(uint64_t* ctx) { return spoil(ctx), 77; }

SCENARIO(when_an_argument_is_changed_or_the_call_replaced) {
  struct tramp_link* link =
      attach_request(typed(TRAMP_FENTRY, "leaf", change_argument, "long f(long)"));
  CHECK(leaf(1) == 1005);
  check_all_kept();
  detach(link);
  for (int is_raw = 0; is_raw < 2; ++is_raw) {
    struct tramp_request wanted = is_raw ? raw(TRAMP_FMOD_RET, "leaf", NULL)
                                         : typed(TRAMP_FMOD_RET, "leaf", NULL, "long f(long)");
    wanted.modify = replace_result;
    link = attach_request(wanted);
    CHECK(leaf(1) == 77);
    check_all_kept();
    detach(link);
  }
}

/* The compiler's own ways to keep more. */
static __attribute__((noinline)) long known_leaf(long a) { return a * 3 + 1; }
TARGET __attribute__((ms_abi)) double microsoft(long a, double b, long c, long d, long e) {
  return (double)(a + c + d + e) * b;
}
#ifdef __clang__
TARGET __attribute__((preserve_most)) void sparing(long* a) { ++*a; }
#else
static __attribute__((noinline, no_caller_saved_registers, target("general-regs-only"))) void
sparing(long* a) {
  ++*a;
}
#endif

TARGET long rely(long a, long b, long c, long d, double x, double y) {
  long e = known_leaf(a);
  e += known_leaf(b) * c;
  sparing(&e);
  e += (long)microsoft(a, x, b, c, d);
  return e + a * b + c * d + (long)(x * y);
}

SCENARIO(other_conventions) {
  const long expected = rely(2, 3, 5, 7, 1.5, 4);
  const char* const names[] = {"known_leaf*", "microsoft", "sparing*"};
  struct tramp_link* links[3];
  for (int i = 0; i < 3; ++i) links[i] = attach_request(raw(TRAMP_FSESSION, names[i], spoil));
  CHECK(rely(2, 3, 5, 7, 1.5, 4) == expected && counted(4));
  CHECK(tramp_detach(links, 3, -1) == TRAMP_OK);
}

long chained(long a);
__asm__(
    ".pushsection .text\n .balign 16\n .type chained, @function\n"
    "chained: {disp32} mov (%r10), %rax\n add %rdi, %rax\n ret\n .size chained, . - chained\n"
    ".popsection");

SCENARIO(a_static_chain) {
  long outer = 40;
  long (*volatile pointer)(long) = chained;
  attach_request(raw(TRAMP_FSESSION, "chained", spoil));
  attach_request(typed(TRAMP_FSESSION, "chained", spoil, "long f(long)"));
  CHECK(__builtin_call_with_static_chain(pointer(2), &outer) == 42 && counted(2));
}
