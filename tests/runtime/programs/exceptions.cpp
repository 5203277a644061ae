// Exceptions and forced unwinding pass through trampolines.
#include <pthread.h>

#include "scenario.h"

static int entries, exits, destroyed;

struct Witness {
  ~Witness() { ++destroyed; }
};

extern "C" TARGET long descend(long depth, bool end_thread) {
  Witness witness;
  if (depth > 0) return descend(depth - 1, end_thread) + 1;
  if (end_thread) pthread_exit(nullptr);
  if (depth == 0) throw 7;
  return 0;
}

static int session(uint64_t* ctx) {
  CHECK(*tramp_session_cookie(ctx) == (tramp_session_is_return(ctx) ? 1 : 0));
  *tramp_session_cookie(ctx) = 1;
  ++(tramp_session_is_return(ctx) ? exits : entries);
  return 0;
}

static int Caught(long depth) {
  try {
    descend(depth, false);
  } catch (int value) {
    return value;
  }
  return 0;
}

SCENARIO(throw_through_three_levels) {
  tramp_link* link = attach(TRAMP_FSESSION, "descend", session);
  CHECK(Caught(2) == 7 && destroyed == 3 && entries == 3 && exits == 0);
  CHECK(Caught(-1) == 0 && exits == 1);
  detach(link);
}

static int TRAMP_PROG(throw_depth, long depth) { throw static_cast<int>(depth); }

SCENARIO(throw_from_a_hook) {
  attach(TRAMP_FENTRY, "descend", throw_depth);
  CHECK(Caught(4) == 4 && Caught(5) == 5 && destroyed == 0);
}

static int nothing(uint64_t*) { return 0; }

SCENARIO(throw_through_images_made_one_by_one) {
  for (int i = 0; i < 30; ++i) {
    attach(TRAMP_FEXIT, "descend", nothing);
    CHECK(Caught(1) == 7);
  }
}

#ifndef STATIC_UNWINDER  // With two unwinders in a process, pthread_exit aborts even unhooked.
SCENARIO(thread_exit_runs_destructors) {
  tramp_link* link = attach(TRAMP_FSESSION, "descend", session);
  pthread_t thread;
  pthread_create(
      &thread, nullptr, [](void*) { return reinterpret_cast<void*>(descend(2, true)); }, nullptr);
  pthread_join(thread, nullptr);
  CHECK(destroyed == 3 && exits == 0);
  detach(link);
}
#endif
