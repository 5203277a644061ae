/* Each program here holds named scenarios, and runs the one that its first argument names. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <trampc/runtime.h>
#include <unistd.h>

#define CHECK(condition)                                                                  \
  do {                                                                                    \
    if (!(condition)) {                                                                   \
      fprintf(stderr, "%s:%d: %s [%s]\n", __FILE__, __LINE__, #condition, tramp_error()); \
      _exit(1);                                                                           \
    }                                                                                     \
  } while (0)

/* Keeps a function whole, and its callers ignorant of it. */
#ifdef __clang__
#define TARGET __attribute__((noinline, weak))
#else
#define TARGET __attribute__((noipa))
#endif

struct scenario {
  const char* name;
  void (*run)(void);
};

#define SCENARIO(name)                                                                     \
  static void name(void);                                                                  \
  static const struct scenario name##_entry                                                \
      __attribute__((used, section("scenarios"), aligned(sizeof(void*)))) = {#name, name}; \
  static void name(void)

extern const struct scenario __start_scenarios[], __stop_scenarios[];

typedef int hook_function(uint64_t*);

static inline struct tramp_request request(enum tramp_kind kind, const char* function,
                                           hook_function* hook) {
  struct tramp_request result;
  memset(&result, 0, sizeof result);
  result.kind = kind;
  result.function = function;
  result.hook = hook;
  return result;
}

static inline struct tramp_link* attach_request(struct tramp_request wanted) {
  struct tramp_link* link;
  CHECK(tramp_attach(&wanted, 1, &link) == TRAMP_OK);
  return link;
}

static inline struct tramp_link* attach(enum tramp_kind kind, const char* function,
                                        hook_function* hook) {
  return attach_request(request(kind, function, hook));
}

static inline void detach(struct tramp_link* link) {
  CHECK(tramp_detach(&link, 1, 20000) == TRAMP_OK);
}

static inline void expect_failure(struct tramp_request wanted, enum tramp_status status,
                                  const char* reason) {
  struct tramp_link* link;
  CHECK(tramp_attach(&wanted, 1, &link) == status);
  CHECK(strstr(tramp_error(), reason) != NULL);
}

static char** arguments;

int main(int argc, char** argv) {
  arguments = argv + 2;
  for (const struct scenario* at = __start_scenarios; at != __stop_scenarios; ++at) {
    if (argc == 1) puts(at->name);
    if (argc == 1 || strcmp(argv[1], at->name) != 0) continue;
    at->run();
    puts("passed");
    return 0;
  }
  return argc == 1 ? 0 : 2;
}
