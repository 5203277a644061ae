/* The API in awkward places: a small stack, a child of a busy parent, a sandbox, a coroutine. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "scenario.h"

static volatile long calls;
static volatile int stop;

static int count(uint64_t* ctx) {
  return (void)ctx, __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED), 0;
}

TARGET long next(long a) { return a + 1; }

static void* use_the_api(void* unused) {
  const long before = calls;
  expect_failure(request(TRAMP_FENTRY, "nxet", count), TRAMP_NOT_FOUND, "did you mean");
  struct tramp_link* link = attach(TRAMP_FEXIT, "next", count);
  CHECK(next(1) == 2 && calls == before + 1);
  detach(link);
  return unused;
}

SCENARIO(smallest_stack) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, 16384) == 0);
  CHECK(pthread_create(&thread, &attributes, use_the_api, NULL) == 0 &&
        pthread_join(thread, NULL) == 0);
}

static int linger(struct dl_phdr_info* info, size_t size, void* unused) {
  return (void)info, (void)size, (void)unused, usleep(20), 1;
}

static void* keep_the_loader_busy(void* unused) {
  while (!stop) {
    dlclose(dlopen("libm.so.6", RTLD_NOW));
    dl_iterate_phdr(linger, NULL);
  }
  return unused;
}

SCENARIO(child_of_a_parent_that_is_in_the_loader) {
  pthread_t thread;
  use_the_api(NULL);
  pthread_create(&thread, NULL, keep_the_loader_busy, NULL);
  for (int i = 0; i < 200; ++i) {
    int status;
    if (fork() == 0) {
      alarm(20);
      use_the_api(NULL);
      attach(TRAMP_FENTRY, "strlen", count);
      _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
  }
  stop = 1;
  pthread_join(thread, NULL);
}

static void forbid(int system_call) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, system_call, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
}

static void fail_without(int system_call) {
  char before[32];
  use_the_api(NULL);
  const size_t images = tramp_image_count();
  memcpy(before, (char*)next - 16, sizeof before);
  forbid(system_call);
  expect_failure(request(TRAMP_FSESSION, "next", count), TRAMP_SYSTEM, "not permitted");
  CHECK(memcmp(before, (char*)next - 16, sizeof before) == 0 && tramp_image_count() == images);
  CHECK(next(1) == 2 && calls == 1);
}

SCENARIO(attach_without_membarrier) { fail_without(SYS_membarrier); }
SCENARIO(attach_without_mprotect) { fail_without(SYS_mprotect); }

static ucontext_t outside, inside;

TARGET long pause_once(long a) { return swapcontext(&inside, &outside), a; }
static void coroutine(void) { CHECK(pause_once(5) == 5); }
static void* resume(void* unused) { return swapcontext(&outside, &inside), unused; }

SCENARIO(coroutine_returns_on_a_new_thread) {
  static char stack[1 << 16];
  struct tramp_link* link = attach(TRAMP_FSESSION, "pause_once", count);
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  inside.uc_link = &outside;
  makecontext(&inside, coroutine, 0);
  resume(NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, resume, NULL);
  pthread_join(thread, NULL);
  CHECK(calls == 2 && tramp_link_misses(link) == 0);
}

/* Both kinds of entry, at each of the eight places in an aligned word. */
extern void (*const placed[16])(void);
__asm__(
    ".pushsection .data\n placed:\n .popsection\n .pushsection .text\n"
    ".irp skip, 0, 1, 2, 3, 4, 5, 6, 7\n"
    ".balign 32, 0xcc\n .fill \\skip, 1, 0xcc\n .type wide\\skip, @function\n"
    "wide\\skip: .byte 0x0f, 0x1f, 0x44, 0, 0\n ret\n"
    ".balign 16, 0xcc\n .fill \\skip, 1, 0xcc\n .fill 5, 1, 0x90\n .type padded\\skip, @function\n"
    "padded\\skip: nop\n nop\n ret\n"
    ".pushsection .data\n .quad wide\\skip, padded\\skip\n .popsection\n"
    ".endr\n .popsection");

static void* call_all(void* made) {
  while (!stop) placed[(*(long*)made)++ % 16]();
  return NULL;
}

static int nothing(uint64_t* ctx) { return (void)ctx, 0; }

SCENARIO(no_call_slips_past_a_hook_while_another_comes_and_goes) {
  struct tramp_request staying[16], passing[16];
  struct tramp_link *stay[16], *pass[16];
  for (int i = 0; i < 16; ++i) {
    staying[i] =
        (struct tramp_request){.address = placed[i], .hook = count, .prototype = "void f(void)"};
    passing[i] = staying[i];
    passing[i].hook = nothing;
  }
  CHECK(tramp_attach(staying, 16, stay) == TRAMP_OK);
  long made = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, call_all, &made);
  for (int i = 0; i < 1000 || calls == 0; ++i)
    CHECK(tramp_attach(passing, 16, pass) == TRAMP_OK && tramp_detach(pass, 16, 20000) == TRAMP_OK);
  stop = 1;
  pthread_join(thread, NULL);
  CHECK(calls == made);
}

static void* use_from_new_threads(void* unused) {
  for (int i = 0; i < 30; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, use_the_api, NULL);
    pthread_join(thread, NULL);
  }
  return unused;
}

SCENARIO(first_calls_while_another_thread_loads) {
  pthread_t thread;
  pthread_create(&thread, NULL, keep_the_loader_busy, NULL);
  usleep(1000);
  use_from_new_threads(NULL);
  stop = 1;
  pthread_join(thread, NULL);
}
