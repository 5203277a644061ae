// Exceptions and forced unwinding pass through trampolines.
#include <pthread.h>

#include <initializer_list>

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

// With a frame of no size between each two, and two such frames where one function jumps to the next.
extern "C" TARGET long jump_on(long depth) { return descend(depth, false); }
extern "C" TARGET long jump_twice(long depth) { return jump_on(depth); }

static tramp_link* AttachRaw(const char* function) {
  tramp_request wanted = request(TRAMP_FSESSION, function, session);
  wanted.flags = TRAMP_RAW;
  return attach_request(wanted);
}

SCENARIO(throw_through_raw_hooks_and_tail_calls) {
  for (const char* function : {"descend", "jump_on", "jump_twice"}) AttachRaw(function);
  for (volatile long kept = 0; kept < 20000; kept = kept + 1) {
    const long in_register = kept * 3;
    try {
      jump_twice(2);
      CHECK(false);
    } catch (int value) {
      CHECK(value == 7 && in_register == kept * 3);
    }
  }
  CHECK(destroyed == 60000 && entries == 100000 && exits == 0);
  CHECK(jump_twice(-1) == 0 && exits == 3);
}

extern "C" TARGET void raise_seven() { throw 7; }

// Its first instruction after a push is a call, and it has a handler for that.
extern "C" TARGET long call_at_once() {
  try {
    raise_seven();
  } catch (int value) {
    return value;
  }
  return 0;
}

SCENARIO(throw_from_the_first_call) {
  AttachRaw("call_at_once");
  CHECK(call_at_once() == 7 && entries == 1 && exits == 1);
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

#ifndef TWO_UNWINDERS  // With two unwinders in a process, pthread_exit aborts even unhooked.
SCENARIO(thread_exit_runs_destructors) {
  for (const bool is_raw : {false, true}) {
    tramp_link* link = is_raw ? AttachRaw("descend") : attach(TRAMP_FSESSION, "descend", session);
    pthread_t thread;
    pthread_create(
        &thread, nullptr, [](void*) { return reinterpret_cast<void*>(descend(2, true)); }, nullptr);
    pthread_join(thread, nullptr);
    CHECK(destroyed == (is_raw ? 6 : 3) && exits == 0);
    detach(link);
  }
}
#endif
