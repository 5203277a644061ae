/* Arguments, results and errno survive hooks that spoil all that the ABI lets them. */
#include <complex.h>
#include <immintrin.h>
#include <pthread.h>
#include <stdarg.h>

#include "scenario.h"

static uint64_t at_entry[20], at_exit[20];
static int entries, exits;

static void spoil(void) {
  close(-1);
  if (__builtin_cpu_supports("avx")) __asm__ volatile("vzeroall");
  __asm__ volatile(
      "mov %%rsp, %%rax\n"
      ".irp r, rdi, rsi, rdx, rcx, r8, r9, r10, r11\n mov $-1, %%\\r\n .endr\n"
      ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n pcmpeqd %%xmm\\n, %%xmm\\n\n fldpi\n .endr\n"
      ".rept 8\n fstp %%st(0)\n .endr\n"
      :
      :
      : "rax", "rdi", "rsi", "rdx", "rcx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3",
        "xmm4", "xmm5", "xmm6", "xmm7", "memory");
}

static int spy(uint64_t* ctx) {
  CHECK((uintptr_t)__builtin_frame_address(0) % 16 == 0);
  if (tramp_session_is_return(ctx)) {
    ++exits;
    at_exit[0] = tramp_ret(ctx);
  } else {
    ++entries;
    for (uint64_t i = 0; i < 20; ++i) at_entry[i] = tramp_arg(ctx, i);
  }
  spoil();
  return 0;
}

static int spy_on_entry(uint64_t* ctx) {
  ++entries;
  for (uint64_t i = 0; i < 20; ++i) at_entry[i] = tramp_arg(ctx, i);
  spoil();
  return 0;
}

/* Calls nothing and keeps to general registers, so its trampoline leaves out the saves. */
static int count_only(uint64_t* ctx) {
  (void)ctx;
  ++entries;
  return 0;
}

/* `right` must hold under an entry hook alone, a lean session, and a spoiling session. */
#define HOLDS_WHEN_HOOKED(function, right)                                   \
  do {                                                                       \
    entries = exits = 0;                                                     \
    struct tramp_link* link = attach(TRAMP_FENTRY, #function, spy_on_entry); \
    CHECK(right);                                                            \
    detach(link);                                                            \
    link = attach(TRAMP_FSESSION, #function, count_only);                    \
    CHECK(right);                                                            \
    detach(link);                                                            \
    link = attach(TRAMP_FSESSION, #function, spy);                           \
    CHECK(right);                                                            \
    detach(link);                                                            \
    CHECK(entries == 4 && exits == 1);                                       \
  } while (0)

TARGET long scale(__int128 v, long k) { return (long)(v >> 64) * k + (long)v; }

SCENARIO(wide_scalar) {
  HOLDS_WHEN_HOOKED(scale, scale((__int128)3 << 64 | 4, 5) == 19);
  CHECK(at_entry[0] == 4 && at_entry[1] == 3 && at_entry[2] == 5 && at_exit[0] == 19);
}

struct pair {
  long lo, hi;
};
struct triple {
  long a, b, c;
};
struct mixed {
  double d;
  int i;
};
TARGET __int128 widen(long hi) { return (__int128)hi << 64 | 1; }
TARGET struct pair swap(struct pair p) { return (struct pair){p.hi, p.lo}; }
TARGET struct triple rotate(long by, struct triple t) {
  return (struct triple){t.b, t.c, t.a + by};
}
TARGET struct mixed halve(struct mixed m) { return (struct mixed){m.d / 2, m.i / 2}; }

SCENARIO(structs_and_wide_results) {
  struct pair p;
  struct triple t;
  struct mixed m;
  HOLDS_WHEN_HOOKED(widen, widen(7) == ((__int128)7 << 64 | 1));
  HOLDS_WHEN_HOOKED(swap, (p = swap((struct pair){1, 2}), p.lo == 2 && p.hi == 1));
  HOLDS_WHEN_HOOKED(halve, (m = halve((struct mixed){3, 8}), m.d == 1.5 && m.i == 4));
  HOLDS_WHEN_HOOKED(rotate, (t = rotate(9, (struct triple){1, 2, 3}), t.a == 2 && t.c == 10));
  CHECK(at_entry[0] == 9 && at_entry[1] == 1 && at_entry[3] == 3);
}

TARGET long twelve(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                   long k, long l) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k +
         12 * l;
}

/* A struct, because clang before 18 and gcc disagree on a bare __int128 on the stack. */
struct aligned {
  __int128 value;
};
TARGET long gap(long a, long b, long c, long d, long e, long f, long g, struct aligned h, long i) {
  return a + b + c + d + e + f + 10 * g + 100 * (long)(h.value >> 64) + 1000 * i;
}

SCENARIO(stack_arguments) {
  HOLDS_WHEN_HOOKED(twelve, twelve(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12) == 650);
  for (uint64_t i = 0; i < 12; ++i) CHECK(at_entry[i] == i + 1);
  HOLDS_WHEN_HOOKED(gap, gap(0, 0, 0, 0, 0, 1, 2, (struct aligned){(__int128)3 << 64}, 4) == 4321);
  CHECK(at_entry[6] == 2 && at_entry[8] == 3 && at_entry[9] == 4);
}

TARGET double doubles(double a, double b, double c, double d, double e, double f, double g,
                      double h) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}
TARGET long double third(long double x) { return x / 3; }
TARGET long double complex turn(long double complex z) {
  return __builtin_complex(-cimagl(z), creall(z));
}

SCENARIO(floating_point) {
  /* clang's DWARF does not say what a complex type is made of. */
  CHECK(tramp_declare("long double _Complex turn(long double _Complex)") == TRAMP_OK);
  HOLDS_WHEN_HOOKED(doubles, doubles(1, 2, 3, 4, 5, 6, 7, 8) == 204);
  CHECK(at_entry[1] == 0x4000000000000000);
  HOLDS_WHEN_HOOKED(third, third(1) == 1.0L / 3);
  HOLDS_WHEN_HOOKED(turn, turn(__builtin_complex(1.L, 2.L)) == __builtin_complex(-2.L, 1.L));
}

#ifdef __AVX__
TARGET __m256d twice(__m256d v) { return v + v; }

SCENARIO(wide_vectors) {
  __m256d v;
  HOLDS_WHEN_HOOKED(twice, (v = twice((__m256d){1, 2, 3, 4}), v[0] == 2 && v[2] == 6 && v[3] == 8));
}
#endif

TARGET double total(int n, ...) {
  va_list list;
  va_start(list, n);
  double sum = 0;
  while (n-- > 0) sum += va_arg(list, int) * va_arg(list, double);
  va_end(list);
  return sum;
}

SCENARIO(variadic) {
  attach(TRAMP_FENTRY, "total", spy_on_entry);
  CHECK(total(2, 1, 1.5, 1, 2.5) == 4.0);
  CHECK(total(9, 1, 1., 1, 2., 1, 3., 1, 4., 1, 5., 1, 6., 1, 7., 1, 8., 2, 9.) == 54);
  CHECK(entries == 2 && at_entry[0] << 32 == (uint64_t)9 << 32);
  expect_failure(request(TRAMP_FEXIT, "total", spy), TRAMP_REFUSED, "variadic");
}

TARGET int trade_errno(double* value, double factor) {
  const int found = errno;
  *value *= factor;
  errno = ERANGE;
  return found;
}

static void* first_call_of_thread(void* value) {
  errno = EDOM;
  CHECK(trade_errno(value, 1.5) == EDOM && errno == ERANGE);
  return NULL;
}

SCENARIO(errno_on_a_new_thread) {
  double value = 2;
  attach(TRAMP_FSESSION, "trade_errno", spy);
  pthread_t thread;
  pthread_create(&thread, NULL, first_call_of_thread, &value);
  pthread_join(thread, NULL);
  CHECK(value == 3 && entries == 1 && exits == 1);
}

static int* volatile errno_address;

static int set_errno_by_pointer(uint64_t* ctx) {
  (void)ctx;
  *errno_address = EIO;
  return 0;
}

SCENARIO(errno_set_without_a_call) {
  double value = 2;
  errno_address = &errno;
  attach(TRAMP_FSESSION, "trade_errno", set_errno_by_pointer);
  first_call_of_thread(&value);
}

static int check_alignment(uint64_t* ctx) {
  CHECK((uintptr_t)__builtin_frame_address(0) % 16 == 0 && *tramp_session_cookie(ctx) <= 1);
  entries += (int)++*tramp_session_cookie(ctx);
  return 0;
}

TARGET long any(long a) { return a; }

SCENARIO(stack_alignment) {
  char prototype[200] = "long any(long";
  for (int count = 1; count <= 12; ++count) {
    struct tramp_link* links[3];
    for (int cookies = 1; cookies <= 3; ++cookies) {
      char text[201];
      snprintf(text, sizeof text, "%s)", prototype);
      struct tramp_request wanted = request(TRAMP_FSESSION, "any", check_alignment);
      wanted.prototype = text;
      links[cookies - 1] = attach_request(wanted);
      entries = 0;
      CHECK(any(5) == 5 && entries == 3 * cookies);
    }
    CHECK(tramp_detach(links, 3, -1) == TRAMP_OK);
    strcat(prototype, ", long");
  }
}

/* gcc calls like this when it knows that the callee needs no alignment. */
long call_misaligned(void);
__asm__(
    ".pushsection .text\n call_misaligned:\n"
    ".irp value, 12, 11, 10, 9, 8, 7\n push $\\value\n .endr\n"
    ".irp r, edi, esi, edx, ecx, r8d, r9d\n xor %\\r, %\\r\n .endr\n"
    "call twelve\n add $48, %rsp\n ret\n .popsection");

SCENARIO(caller_with_a_misaligned_stack) { HOLDS_WHEN_HOOKED(twelve, call_misaligned() == 559); }

static int TRAMP_PROG(typed, double* value, double factor, int result) {
  entries += *value == 3 && factor == 1.5 && result == EDOM;
  return 0;
}

static int TRAMP_PROG2(typed_struct, long, by, struct triple, t) {
  entries += by == 9 && t.c == 3;
  return 0;
}

SCENARIO(typed_macros) {
  double value = 2;
  attach(TRAMP_FEXIT, "trade_errno", typed);
  attach(TRAMP_FENTRY, "rotate", typed_struct);
  first_call_of_thread(&value);
  CHECK(rotate(9, (struct triple){1, 2, 3}).c == 10 && entries == 2);
}
