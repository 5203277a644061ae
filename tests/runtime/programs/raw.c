/* Hooks on functions whose signature nobody gives. It is built with no debug information. */
#define _GNU_SOURCE
#include <complex.h>
#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "unmodified.h"

static uint64_t at_entry[14], at_exit[18], on_stack;

static int look(uint64_t* ctx) {
  CHECK(tramp_is_raw(ctx) && tramp_arg_count(ctx) == 14);
  if (tramp_session_is_return(ctx)) {
    memcpy(at_exit, ctx, sizeof at_exit);
  } else {
    memcpy(at_entry, ctx, sizeof at_entry);
    on_stack = tramp_raw_stack(ctx)[1];
  }
  return spoil(ctx);
}

static uint64_t bits_of(double value) {
  uint64_t bits;
  return memcpy(&bits, &value, 8), bits;
}

struct twenty {
  long words[20];
};
struct two_ways {
  long number;
  double fraction;
};

TARGET struct two_ways many(long a, long b, long c, long d, long e, long f, struct twenty rest,
                            double x, double y) {
  for (int i = 0; i < 20; ++i) a += rest.words[i] * (i + 1);
  return (struct two_ways){a + b + c + d + e + f, x * y};
}

SCENARIO(registers_and_twenty_stack_words) {
  struct twenty rest;
  for (int i = 0; i < 20; ++i) rest.words[i] = 100 + i;
  const long expected = many(1, 2, 3, 4, 5, 6, rest, 0, 0).number;
  attach_request(raw(TRAMP_FSESSION, "many", look));
  const struct two_ways result = many(1, 2, 3, 4, 5, 6, rest, 1.5, 3);
  CHECK(result.number == expected && result.fraction == 4.5 && counted(1) && on_stack == 100);
  for (uint64_t i = 0; i < 6; ++i) CHECK(at_entry[i] == i + 1);
  CHECK(at_entry[6] == bits_of(1.5) && at_entry[7] == bits_of(3));
  CHECK(memcmp(at_entry, at_exit, sizeof at_entry) == 0);
  CHECK(at_exit[14] == (uint64_t)expected && at_exit[16] == bits_of(4.5));
}

TARGET double total(int n, ...) {
  va_list list;
  va_start(list, n);
  double sum = 0;
  while (n-- > 0) sum += va_arg(list, int) * va_arg(list, double);
  va_end(list);
  return sum;
}
TARGET long double third(long double x) { return x / 3; }
TARGET long double complex turn(long double complex z) {
  return __builtin_complex(-cimagl(z), creall(z));
}

SCENARIO(variadics_and_long_double) {
  attach_request(raw(TRAMP_FSESSION, "t[ohu][tir]*", spoil));
  CHECK(total(9, 1, 1., 1, 2., 1, 3., 1, 4., 1, 5., 1, 6., 1, 7., 1, 8., 2, 9.) == 54);
  CHECK(third(1) == 1.0L / 3);
  CHECK(turn(__builtin_complex(1.L, 2.L)) == __builtin_complex(-2.L, 1.L) && counted(3));
}

TARGET long scale(long a, double by) { return (long)((double)a * by); }

static int edit(uint64_t* ctx) {
  if (tramp_session_is_return(ctx)) return tramp_set_ret(ctx, tramp_ret(ctx) + 1), 0;
  tramp_set_arg(ctx, 0, 10L);
  tramp_set_arg(ctx, 6, 2.5);
  return 0;
}

static long fail(uint64_t* ctx) { return ctx[0] == 10 ? tramp_replace(ctx, 0, ENOSPC) : 0; }

static int see_typed(uint64_t* ctx) { return at_entry[0] = tramp_arg_count(ctx), 0; }

SCENARIO(changes_take_effect_beside_a_typed_hook) {
  struct tramp_request replacing = raw(TRAMP_FMOD_RET, "scale", NULL);
  replacing.modify = fail;
  struct tramp_link* editing = attach_request(raw(TRAMP_FSESSION, "scale", edit));
  attach_request(typed(TRAMP_FEXIT, "scale", see_typed, "long f(long, double)"));
  CHECK(scale(1, 1) == 26 && at_entry[0] == 2);
  attach_request(replacing);
  CHECK(scale(1, 1) == 1 && errno == ENOSPC);
  detach(editing);
  CHECK(scale(3, 2) == 6);
}

static int read_first(uint64_t* ctx) { return (int)ctx[0]; }

static int name_and_time(uint64_t* ctx) {
  if (!tramp_session_is_return(ctx)) *tramp_session_cookie(ctx) = (uint64_t)getpgid(0);
  CHECK(strcmp(tramp_func_name(ctx), "scale") == 0 &&
        *tramp_session_cookie(ctx) == (uint64_t)getpgid(0));
  ++entries;
  return 0;
}

SCENARIO(a_plain_hook_only_if_it_reads_no_argument) {
  expect_failure(request(TRAMP_FENTRY, "scale", read_first), TRAMP_REFUSED, "signature is unknown");
  expect_failure(request(TRAMP_FMOD_RET, "scale", count), TRAMP_REFUSED, "signature is unknown");
  attach(TRAMP_FSESSION, "scale", name_and_time);
  CHECK(scale(3, 2) == 6 && entries == 2);
}

static char order[32];

static int note_order(uint64_t* ctx) {
  const char letter = tramp_func_name(ctx)[5];
  order[strlen(order)] = tramp_session_is_return(ctx) ? (char)(letter - 'a' + 'A') : letter;
  if (!tramp_session_is_return(ctx) && tramp_is_tail_call(tramp_raw_stack(ctx))) strcat(order, "'");
  return 0;
}

TARGET long tail_c(long a) { return a + 1; }
TARGET long tail_b(long a) { return tail_c(2 * a); }
TARGET long tail_a(long a) { return tail_b(3 * a); }

SCENARIO(tail_calls) {
  attach_request(raw(TRAMP_FSESSION, "tail_?", note_order));
  CHECK(tail_a(1) == 7 && strcmp(order, "ab'c'CBA") == 0);
}

TARGET void* own_caller(void) { return __builtin_return_address(0); }
TARGET void* next_definition(const char* name) { return dlsym(RTLD_NEXT, name); }

SCENARIO(functions_that_mind_their_caller) {
  expect_failure(raw(TRAMP_FEXIT, "dlsym", count), TRAMP_REFUSED, "acts on who called it");
  expect_failure(raw(TRAMP_FEXIT, "vfork", count), TRAMP_REFUSED, "returns twice");
  expect_failure(raw(TRAMP_FEXIT, "own_caller", count), TRAMP_REFUSED, "reads its return address");
  expect_failure(raw(TRAMP_FEXIT, "next_definition", count), TRAMP_REFUSED, "its return address");
  attach_request(raw(TRAMP_FENTRY, "dlsym", spoil));
  attach_request(raw(TRAMP_FENTRY, "vfork", spoil));
  CHECK(next_definition("getppid") == getppid && own_caller() != NULL && entries == 1);
  attach_request(raw(TRAMP_FSESSION, "_exit", count));
  int status = 0;
  if (vfork() == 0) _exit(3);
  CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 3 && entries == 3);
}

/* Subroutines with conventions of their own, as hand-written code has. */
long call_subroutines(long a);
__asm__(
    ".macro routine name\n .balign 16\n .type \\name, @function\n \\name:\n .endm\n .pushsection "
    ".text\n"
    "routine sub_takes\n lea 1000(%rbx), %rax\n ret\n"
    "routine sub_saves_and_takes\n push %rbx\n add $1000, %rbx\n add %rbx, %rax\n pop %rbx\n ret\n"
    "routine sub_passes\n call sub_takes\n ret\n"
    "routine sub_gives\n mov $1000, %ebx\n ret\n"
    "routine sub_carries\n cmp $1000, %rdi\n ret\n"
    "routine call_subroutines\n push %rbx\n mov %rdi, %rbx\n call sub_passes\n call "
    "sub_saves_and_takes\n"
    "call sub_gives\n call sub_carries\n adc %rbx, %rax\n pop %rbx\n ret\n .popsection");

SCENARIO(subroutines_with_conventions_of_their_own) {
  const char* const with_rbx[] = {"sub_takes", "sub_saves_and_takes", "sub_passes", "sub_gives"};
  for (int i = 0; i < 4; ++i)
    expect_failure(raw(TRAMP_FEXIT, with_rbx[i], count), TRAMP_REFUSED, "a value in rbx");
  expect_failure(raw(TRAMP_FEXIT, "sub_carries", count), TRAMP_REFUSED, "a result in the flags");
  attach_request(raw(TRAMP_FENTRY, "sub_*", spoil));
  attach_request(raw(TRAMP_FSESSION, "call_subroutines", spoil));
  CHECK(call_subroutines(1) == 3003 && entries == 6 && exits == 1);
}

static jmp_buf back;

TARGET long deep_leave(long depth) {
  static long (*volatile again)(long) = deep_leave;
  if (depth == 0) longjmp(back, 1);
  return again(depth - 1) + 1;
}
TARGET long deep_enter(long depth) { return deep_leave(depth); }

TARGET long deep_catch(long jumps) {
  for (volatile long i = 0; i < jumps; ++i) {
    if (setjmp(back) == 0) deep_enter(i % 3);
  }
  return jumps;
}

SCENARIO(a_million_longjmps) {
  struct tramp_link* link = attach_request(raw(TRAMP_FSESSION, "deep_*", count));
  const long before = resident_kb();
  CHECK(deep_catch(1000000) == 1000000 && entries > 2900000 && exits == 1);
  CHECK(resident_kb() - before < 6000 && tramp_link_misses(link) == 0);
}

TARGET long recurse(long depth) {
  volatile long own = depth;
  return depth == 0 ? 0 : recurse(depth - 1) + own - depth + 1;
}

static void* recurse_on_thread(void* unused) { return recurse(100), unused; }

SCENARIO(deep_recursion_and_many_threads) {
  attach_request(raw(TRAMP_FSESSION, "recurse", count));
  CHECK(recurse(50000) == 50000 && counted(50001));
  const long before = resident_kb();
  for (int i = 0; i < 2000; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, recurse_on_thread, NULL);
    pthread_join(thread, NULL);
  }
  CHECK(counted(2000 * 101) && resident_kb() - before < 2000);
}

static ucontext_t coroutine, scheduler;

TARGET long yield_with(long value) {
  swapcontext(&coroutine, &scheduler);
  return value + 1;
}

static void run_coroutine(void) {
  for (long i = 0;; ++i) CHECK(yield_with(i) == i + 1);
}

static void* resume(void* unused) {
  swapcontext(&scheduler, &coroutine);
  return unused;
}

static int pair_up(uint64_t* ctx) {
  if (!tramp_session_is_return(ctx)) *tramp_session_cookie(ctx) = ctx[0];
  CHECK(*tramp_session_cookie(ctx) == ctx[0]);
  return count(ctx);
}

SCENARIO(a_coroutine_changes_thread) {
  static char stack[1 << 16];
  attach_request(raw(TRAMP_FSESSION, "yield_with", pair_up));
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&coroutine, run_coroutine, 0);
  for (int i = 0; i < 500; ++i) {
    pthread_t thread;
    resume(NULL);
    pthread_create(&thread, NULL, resume, NULL);
    pthread_join(thread, NULL);
  }
  CHECK(entries == 1000 && exits == 999);
}

/* As Python's greenlet does, these all run on one stack, and each keeps a copy of it meanwhile. */
SCENARIO(coroutines_that_copy_their_stacks) {
  enum { kCount = 5000, kStack = 1 << 13, kKept = 1 << 11 };
  static _Alignas(16) char stack[kStack];
  static struct {
    ucontext_t context;
    char top[kKept];
  } saved[kCount];
  attach_request(raw(TRAMP_FSESSION, "yield_with", count));
  for (int i = 0; i < 4 * kCount; ++i) {
    const int which = i < 2 * kCount ? i / 2 - (i % 2) * (i / 4) : i % kCount;
    if (saved[which].context.uc_stack.ss_sp == NULL) {
      getcontext(&coroutine);
      coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
      makecontext(&coroutine, run_coroutine, 0);
    } else {
      coroutine = saved[which].context;
      memcpy(stack + kStack - kKept, saved[which].top, kKept);
    }
    resume(NULL);
    saved[which].context = coroutine;
    memcpy(saved[which].top, stack + kStack - kKept, kKept);
  }
  CHECK(entries == 4 * kCount && exits == 3 * kCount);
}

static uint64_t own_misses;

static int call_again(uint64_t* ctx) { return (int)tail_c((long)tramp_attach_cookie(ctx)); }

static void choose(const struct tramp_function* function, struct tramp_choice* choice) {
  CHECK(choice->cookie == 9 && choice->flags == TRAMP_RAW && choice->hook == NULL);
  CHECK(strcmp(function->file, "program") == 0 && function->why_no_exit == NULL);
  CHECK((function->result != NULL) == (strcmp(function->name, "tail_c") == 0));
  if (function->result == NULL) return;
  const struct tramp_typed* it = function->arguments;
  CHECK(function->address == (uintptr_t)tail_c && function->argument_count == 3);
  CHECK(function->result->type_class == TRAMP_TYPE_FLOAT && function->result->ctx_index == 16);
  CHECK(it[0].type_class == TRAMP_TYPE_POINTER && it[0].ctx_index == 0 &&
        strcmp(it[0].name, "text") == 0);
  CHECK(it[1].type_class == TRAMP_TYPE_OTHER && it[1].ctx_index == -1 && it[1].stack_index == 1);
  CHECK(it[2].type_class == TRAMP_TYPE_SIGNED && it[2].size == 2 && it[2].ctx_index == 1);
  choice->hook = call_again;
  choice->misses = &own_misses;
}

SCENARIO(a_request_chooses_for_each_function) {
  struct tramp_request wanted = raw(TRAMP_FENTRY, "tail_?", count);
  wanted.flags |= TRAMP_WITH_TYPES;
  expect_failure(wanted, TRAMP_INVALID, "needs TRAMP_CHOOSE");
  wanted.flags |= TRAMP_CHOOSE;
  wanted.choose = choose;
  wanted.cookie = 9;
  CHECK(tramp_declare("float tail_c(const char *text, long double, short)") == TRAMP_OK);
  CHECK(tramp_link_functions(attach_request(wanted)) == 1 && tail_a(1) == 7 && own_misses == 1);
}
