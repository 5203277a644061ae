/* Hooks under recursion, signals, fork, longjmp, thread exit, and detach at awkward moments. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "scenario.h"

static volatile long entries, exits;

static int session(uint64_t* ctx) {
  uint64_t* cookie = tramp_session_cookie(ctx);
  if (tramp_session_is_return(ctx)) {
    CHECK(*cookie == ctx[0] + 1);
    __atomic_add_fetch(&exits, 1, __ATOMIC_RELAXED);
  } else {
    CHECK(*cookie == 0);
    *cookie = ctx[0] + 1;
    __atomic_add_fetch(&entries, 1, __ATOMIC_RELAXED);
  }
  return 0;
}

static void (*at_bottom)(void);

TARGET long descend(long depth) {
  if (depth == 0 && at_bottom != NULL) at_bottom();
  volatile long below = depth == 0 ? 0 : descend(depth - 1);
  return below + 1;
}

TARGET long next(long a) { return a + 1; }

static pthread_t start(void* (*run)(void*)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run, NULL) == 0);
  return thread;
}

static void* finish(pthread_t thread) {
  void* result;
  CHECK(pthread_join(thread, &result) == 0);
  return result;
}

static void* call_descend(void* unused) { return (void)unused, (void*)descend(2); }
static void* call_next(void* unused) { return (void)unused, (void*)next(1); }

SCENARIO(recursion) {
  attach(TRAMP_FSESSION, "descend", session);
  CHECK(descend(4999) == 5000 && entries == 5000 && exits == 5000);
}

static int call_again(uint64_t* ctx) {
  ++entries;
  CHECK(next((long)ctx[0] + 10) == (long)ctx[0] + 11);
  return 0;
}

SCENARIO(hook_calls_the_hooked_function) {
  struct tramp_link* link = attach(TRAMP_FSESSION, "next", call_again);
  CHECK(next(1) == 2 && entries == 2 && tramp_link_misses(link) == 2);
  detach(link);
  CHECK(tramp_link_misses(attach(TRAMP_FSESSION, "next", call_again)) == 0);
}

static jmp_buf escape;
static void jump_out(void) { longjmp(escape, 1); }

SCENARIO(longjmp_out_of_the_function) {
  struct tramp_link* link = attach(TRAMP_FSESSION, "descend", session);
  at_bottom = jump_out;
  for (volatile int i = 0; i < 2000; ++i) {
    if (setjmp(escape) == 0) descend(2);
  }
  at_bottom = NULL;
  CHECK(entries == 6000 && exits == 0 && descend(0) == 1 && exits == 1);
  detach(link);
}

static int jump_on_odd(uint64_t* ctx) {
  ++entries;
  if (ctx[0] % 2 != 0) jump_out();
  return 0;
}

SCENARIO(longjmp_out_of_a_hook) {
  struct tramp_link* link = attach(TRAMP_FENTRY, "next", jump_on_odd);
  for (volatile int i = 0; i < 10; ++i) {
    if (setjmp(escape) == 0) CHECK(next(i) % 2 == 1);
  }
  CHECK(entries == 10 && tramp_link_misses(link) == 0);
  detach(link);
}

static void end_thread(void) { pthread_exit((void*)42); }

static int end_thread_in_hook(uint64_t* ctx) {
  (void)ctx;
  end_thread();
  return 0;
}

SCENARIO(thread_exit) {
  struct tramp_link* links[] = {attach(TRAMP_FSESSION, "descend", session),
                                attach(TRAMP_FENTRY, "next", end_thread_in_hook)};
  at_bottom = end_thread;
  CHECK(finish(start(call_descend)) == (void*)42 && entries == 3 && exits == 0);
  CHECK(finish(start(call_next)) == (void*)42);
  CHECK(tramp_detach(links, 2, 20000) == TRAMP_OK);
}

SCENARIO(many_short_threads) {
  struct tramp_link* link = attach(TRAMP_FSESSION, "next", session);
  for (int i = 0; i < 300; ++i) CHECK(finish(start(call_next)) == (void*)2);
  CHECK(entries == 300 && exits == 300);
  detach(link);
}

static sem_t arrived, released;

static void block(void) {
  sem_post(&arrived);
  sem_wait(&released);
}

SCENARIO(detach_while_blocked_in_the_function) {
  struct tramp_link* link = attach(TRAMP_FSESSION, "descend", session);
  at_bottom = block;
  const pthread_t thread = start(call_descend);
  sem_wait(&arrived);
  detach(link);
  /* The same hook again, in the same trampoline: it must not see the exits of the earlier calls. */
  attach(TRAMP_FSESSION, "descend", session);
  sem_post(&released);
  CHECK(finish(thread) == (void*)3 && entries == 3 && exits == 0 && tramp_image_count() == 1);
}

static int count(uint64_t* ctx) { return (void)ctx, ++entries, 0; }

SCENARIO(attach_while_blocked_in_the_function) {
  attach(TRAMP_FSESSION, "descend", session);
  at_bottom = block;
  const pthread_t thread = start(call_descend);
  sem_wait(&arrived);
  attach(TRAMP_FENTRY, "descend", count);
  sem_post(&released);
  CHECK(finish(thread) == (void*)3 && entries == 3 && exits == 3);
}

static int block_in_hook(uint64_t* ctx) { return (void)ctx, block(), 0; }

SCENARIO(detach_while_blocked_in_a_hook) {
  struct tramp_link* first = attach(TRAMP_FENTRY, "next", block_in_hook);
  struct tramp_link* second = attach(TRAMP_FENTRY, "next", count);
  const pthread_t thread = start(call_next);
  sem_wait(&arrived);
  detach(second);
  CHECK(tramp_detach(&first, 1, 20) == TRAMP_TIMED_OUT && strstr(tramp_error(), "`next`"));
  CHECK(next(5) == 6);
  sem_post(&released);
  detach(first);
  CHECK(finish(thread) == (void*)2 && entries == 0);
}

static struct tramp_link* own_link;
static int detach_itself(uint64_t* ctx) { return (void)ctx, ++entries, detach(own_link), 0; }

SCENARIO(hook_detaches_itself) {
  own_link = attach(TRAMP_FSESSION, "next", detach_itself);
  CHECK(next(1) == 2 && next(2) == 3 && entries == 1);
}

static volatile long signals;

static void on_alarm(int number) {
  CHECK(next(number) == number + 1);
  ++signals;
}

SCENARIO(calls_from_a_signal_handler) {
  struct tramp_link* link = attach(TRAMP_FSESSION, "next", session);
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
  long calls = 0;
  for (; signals < 300; ++calls) CHECK(next(calls) == calls + 1);
  signal(SIGALRM, SIG_IGN);
  CHECK(entries == exits && entries + (long)tramp_link_misses(link) == calls + signals);
}

static int raise_alarm(uint64_t* ctx) { return (void)ctx, ++entries, raise(SIGALRM); }

SCENARIO(signal_on_a_higher_stack_during_a_hook) {
  char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_ONSTACK}, NULL);
  struct tramp_link* link = attach(TRAMP_FENTRY, "next", raise_alarm);
  CHECK(next(1) == 2 && entries == 1 && signals == 1 && tramp_link_misses(link) == 1);
}

SCENARIO(fork_while_another_thread_is_in_a_hook) {
  struct tramp_link* links[] = {attach(TRAMP_FENTRY, "next", block_in_hook),
                                attach(TRAMP_FSESSION, "descend", session)};
  const pthread_t thread = start(call_next);
  sem_wait(&arrived);
  const pid_t child = fork();
  if (child == 0) {
    CHECK(descend(1) == 2 && exits == 2 && finish(start(call_descend)) == (void*)3 && exits == 5);
    CHECK(tramp_detach(links, 2, 0) == TRAMP_OK);
    attach(TRAMP_FENTRY, "descend", count);
    _exit(descend(0) == 1 && entries == 6 ? 0 : 1);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(descend(0) == 1 && entries == 1 && exits == 1);
  sem_post(&released);
  finish(thread);
}

/* The frame that called `main` is the same in every backtrace that gets that far. */
static void* outermost;

static int backtrace_is_whole(void) {
  void* frames[64];
  const int depth = backtrace(frames, 64);
  if (outermost == NULL) outermost = frames[depth - 1];
  return frames[depth - 1] == outermost;
}

static void check_backtrace(void) { CHECK(backtrace_is_whole()); }

SCENARIO(backtrace_in_the_function) {
  check_backtrace();
  attach(TRAMP_FSESSION, "descend", session);
  at_bottom = check_backtrace;
  CHECK(descend(3) == 4);
}

static struct tramp_image stepped;
static int steps_in_image;

static void on_step(int number, siginfo_t* info, void* context) {
  (void)number, (void)info;
  const uint64_t ip = ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
  if (ip - stepped.address >= stepped.size) return;
  ++steps_in_image;
  check_backtrace();
}

SCENARIO(backtrace_at_every_instruction) {
  check_backtrace();
  attach(TRAMP_FSESSION, "next", call_again); /* Its inner call takes the way out for a miss. */
  CHECK(tramp_image_info(0, &stepped) == TRAMP_OK);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
  __asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq" ::: "memory");
  const long result = next(1);
  __asm__ volatile("pushfq; andq $~0x100, (%%rsp); popfq" ::: "memory");
  CHECK(result == 2 && steps_in_image > 40);
}
