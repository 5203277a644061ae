/* Hooks through the GOT, and in libraries that come and go. */
#include <dlfcn.h>
#include <pthread.h>

#include "scenario.h"

static volatile long calls;
static volatile uint64_t result;

static int count(uint64_t* ctx) {
  ++calls;
  result = tramp_ret(ctx);
  return 0;
}

static void* load(const char* path) {
  void* library = dlopen(path, RTLD_LAZY);
  CHECK(library != NULL);
  return library;
}

static long step(void* library) { return ((long (*)(long))dlsym(library, "plugin_step"))(10); }
static long parse(void* library) { return ((long (*)(char*))dlsym(library, "plugin_parse"))("12"); }

static struct tramp_link* attach_optional(const char* function) {
  struct tramp_request wanted = request(TRAMP_FEXIT, function, count);
  wanted.flags = TRAMP_OPTIONAL;
  return attach_request(wanted);
}

SCENARIO(call_that_is_not_bound_yet) {
  struct tramp_link* link = attach(TRAMP_FEXIT, "getppid", count);
  CHECK(getppid() == getppid() && calls == 2 && (pid_t)result == getppid());
  detach(link);
  CHECK(getppid() == (pid_t)result && calls == 3);
}

SCENARIO(indirect_function) {
  const char* volatile text = "seven";
  attach(TRAMP_FEXIT, "libc.so*:strlen", count);
  const size_t length = strlen(text);
  CHECK(length == 5 && calls == 1 && result == 5);
}

static int allocate(uint64_t* ctx) {
  void* volatile block = malloc(ctx[0]);
  free(block);
  return count(ctx);
}

SCENARIO(hook_on_malloc_allocates) {
  struct tramp_link* link = attach(TRAMP_FEXIT, "malloc", allocate);
  void* volatile block = malloc(100);
  CHECK(calls == 1 && result == (uintptr_t)block && tramp_link_misses(link) == 1);
  detach(link);
  CHECK(calls == 1);
}

SCENARIO(functions_that_need_their_own_caller) {
  expect_failure(request(TRAMP_FEXIT, "dlopen", count), TRAMP_REFUSED, "fentry hooks only");
  expect_failure(request(TRAMP_FEXIT, "vfork", count), TRAMP_REFUSED, "returns twice");
  expect_failure(request(TRAMP_FENTRY, "getpgrp", count), TRAMP_REFUSED, "give a prototype");
  CHECK(tramp_declare("int dlclose(void *)") == TRAMP_OK);
  attach(TRAMP_FEXIT, "dlclose", count);
  CHECK(dlclose(load("./first.so")) == 0 && calls == 1);
}

static void* idle(void* unused) { return pause(), unused; }

SCENARIO(library_loaded_later_among_threads) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
  struct tramp_link* link = attach_optional("plugin_st*");
  attach(TRAMP_FEXIT, "strtol", count);
  CHECK(tramp_link_functions(link) == 0);
  void* library = load("./first.so");
  CHECK(calls == 1 && result == 1); /* From its constructor. */
  CHECK(step(library) == 11 && calls == 2 && parse(library) == 12 && calls == 3 && result == 12);
}

SCENARIO(detach_after_unload_leaves_the_next_library_alone) {
  void* first = load("./first.so");
  struct tramp_link* link = attach(TRAMP_FEXIT, "first.so:plugin_step", count);
  CHECK(step(first) == 11 && calls == 1 && dlclose(first) == 0);
  CHECK(dlopen("./first.so", RTLD_LAZY | RTLD_NOLOAD) == NULL);
  void* second = load("./second.so");
  const char* code = dlsym(second, "plugin_step");
  char before[32];
  memcpy(before, code - 8, sizeof before);
  CHECK(tramp_link_functions(link) == 0);
  detach(link);
  CHECK(memcmp(before, code - 8, sizeof before) == 0 && step(second) == 12 && calls == 1);
}

SCENARIO(library_loaded_again_and_again) {
  attach_optional("plugin_step");
  attach(TRAMP_FEXIT, "strtol", count);
  for (int i = 1; i <= 50; ++i) {
    void* library = load(i % 3 ? "./first.so" : "./second.so");
    CHECK(step(library) == (i % 3 ? 11 : 12) && parse(library) == 12 && calls == 3 * i);
    dlclose(library);
  }
  CHECK(tramp_image_count() <= 8);
}

static volatile int stop;

static void* load_and_unload(void* unused) {
  while (!stop) {
    void* library = load("./first.so");
    CHECK(step(library) == 11 && parse(library) == 12);
    dlclose(library);
  }
  return unused;
}

SCENARIO(attach_while_another_thread_loads_and_unloads) {
  pthread_t thread;
  pthread_create(&thread, NULL, load_and_unload, NULL);
  for (int i = 0; i < 200 || calls == 0; ++i) {
    struct tramp_link* links[] = {attach_optional("plugin_*"), attach_optional("strtol")};
    usleep(50);
    CHECK(tramp_detach(links, 2, 20000) == TRAMP_OK);
  }
  stop = 1;
  pthread_join(thread, NULL);
}
