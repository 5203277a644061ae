/* What the hooks do, whether they are linked into the program or given to `trampc run`. */
#pragma once

#include <stdint.h>
#include <unistd.h>

static volatile long oddities, entries, exits;

/* These write no shared memory, so that threads do not contend. The first might call out, and
 * reads below `ctx`, so a trampoline must do everything for it. */
#define FULL_BODY(word) (ctx[word] == ~0ul ? close((int)ctx[-1]) : 0)
#define LEAN_BODY(word) (ctx[word] == ~0ul ? (int)++oddities : 0)

#define COUNTING_BODY(counter) ((void)ctx, ++(counter), 0)
