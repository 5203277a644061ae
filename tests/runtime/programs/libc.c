/* The C library's own functions, as it is shipped. It is built with -fno-builtin. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "unmodified.h"

void* __memcpy_chk(void* to, const void* from, size_t size, size_t room);
void* __memmove_chk(void* to, const void* from, size_t size, size_t room);
ssize_t __read_chk(int file, void* to, size_t size, size_t room);

SCENARIO(routines_that_run_into_memcpy) {
  char to[8] = "";
  attach_request(raw(TRAMP_FSESSION, "memcpy", count));
  CHECK(mempcpy(to, "abc", 3) == to + 3 && memmove(to + 1, to, 3) == to + 1 && counted(0));
  CHECK(__memmove_chk(to, to + 1, 3, 8) == to && counted(0));
  CHECK(memcpy(to + 3, "de", 3) == to + 3 && counted(1));
  CHECK(__memcpy_chk(to, "x", 1, 8) == to && counted(1) && strcmp(to, "xbcde") == 0);
  CHECK(strdup(to) != NULL && counted(1));
}

SCENARIO(a_call_is_seen_once_by_any_route) {
  size_t (*const by_pointer)(const char*) = dlsym(RTLD_DEFAULT, "strlen");
  struct tramp_link* link = attach_request(raw(TRAMP_FSESSION, "strlen", count));
  CHECK(strlen("ab") == 2 && by_pointer("abc") == 3 && strdup("a") != NULL && counted(3));
  detach(link);
  char byte;
  const int file = open("/dev/zero", O_RDONLY);
  FILE* stream = fdopen(file, "r");
  link = attach(TRAMP_FSESSION, "read", count);
  CHECK(read(file, &byte, 1) == 1 && __read_chk(file, &byte, 1, 1) == 1 && getc(stream) == 0);
  CHECK(counted(3) && tramp_link_functions(link) == 1);
}

SCENARIO(names_of_one_routine_are_told_apart) {
  long long (*const by_pointer)(const char*, char**, int) = dlsym(RTLD_DEFAULT, "strtoll");
  if ((void*)by_pointer != dlsym(RTLD_DEFAULT, "strtol"))
    return (void)fputs("skipped: they are two routines here\n", stderr);
  struct tramp_link* link = attach(TRAMP_FSESSION, "strtol", count);
  CHECK(strtol("1", NULL, 10) == 1 && counted(1));
  CHECK(strtoll("2", NULL, 10) == 2 && counted(0));
  CHECK(by_pointer("3", NULL, 10) == 3 && counted(1));
  detach(link);
  struct tramp_request wanted = raw(TRAMP_FSESSION, NULL, count);
  wanted.address = by_pointer;
  link = attach_request(wanted);
  CHECK(strtol("1", NULL, 10) + strtoll("2", NULL, 10) + by_pointer("3", NULL, 10) == 6 &&
        counted(3));
  detach(link);
  CHECK(strtoll("2", NULL, 10) == 2 && counted(0));
}

static pthread_spinlock_t lock;
static long guarded;

static void* take_turns(void* unused) {
  for (int i = 0; i < 20000; ++i) {
    pthread_spin_lock(&lock);
    if (++guarded % 5000 == 0) usleep(100);
    pthread_spin_unlock(&lock);
  }
  return unused;
}

SCENARIO(a_contended_spin_lock_is_one_call) {
  pthread_t threads[3];
  pthread_spin_init(&lock, 0);
  start_a_thread();
  attach_request(raw(TRAMP_FSESSION, "pthread_spin_lock", count));
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, take_turns, NULL);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  CHECK(guarded == 60000 && counted(60000));
}

static int compare(const void* a, const void* b) { return strcmp(*(char**)a, *(char**)b); }

static void* work(void* unused) {
  char* lines[50];
  for (int i = 0; i < 50; ++i) CHECK(asprintf(&lines[i], "%02d %.1Lf", i * 7 % 50, i / 2.0L) > 0);
  qsort(lines, 50, sizeof *lines, compare);
  CHECK(strcmp(lines[7], "07 0.5") == 0 && strtod(lines[7] + 3, NULL) == 0.5);
  for (int i = 0; i < 50; ++i) free(lines[i]);
  pthread_exit(unused);
}

static volatile int stop;

static void* keep_starting_threads(void* unused) {
  do {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
  } while (!stop);
  return unused;
}

static void ignore_warning(const char* message, void* user) { (void)message, (void)user; }

static void choose_with_exit(const struct tramp_function* function, struct tramp_choice* choice) {
  choice->kind = function->why_no_exit == NULL ? TRAMP_FSESSION : TRAMP_FENTRY;
  choice->hook = function->address % 64 < 16 ? spoil : count;
}

SCENARIO(all_of_it_among_threads) {
  pthread_t threads[2];
  struct tramp_request wanted = raw(TRAMP_FSESSION, "libc.so*:*", NULL);
  wanted.flags |= TRAMP_CHOOSE;
  wanted.choose = choose_with_exit;
  tramp_on_warning(ignore_warning, NULL);
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, keep_starting_threads, NULL);
  for (int round = 0; round < 3; ++round) {
    struct tramp_link* link = attach_request(wanted);
    CHECK(tramp_link_functions(link) > 3000);
    for (entries = 0; entries < 20000;) usleep(1000);
    CHECK(system("exit 3") == 3 << 8 && dlclose(dlopen("libm.so.6", RTLD_NOW)) == 0);
    detach(link);
  }
  stop = 1;
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
}
