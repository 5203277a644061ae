/* The function that is hooked, the hooks, and the wrapper that a compiler builds from them. gcc and
 * clang each compile a copy, with their own PREFIX. Everything is aligned alike, to time alike. */
#include "hook_bodies.h"

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define NAME(name) JOIN(PREFIX, name)
#define OPAQUE __attribute__((noinline, weak, aligned(64)))

#define SUBJECT(name, ...)                                                      \
  OPAQUE __attribute__((__VA_ARGS__)) long NAME(name)(long a, long b, long c) { \
    return a * 3 + b * 5 + c;                                                   \
  }

SUBJECT(plain)
SUBJECT(detached, patchable_function_entry(8, 6))
SUBJECT(detached5, patchable_function_entry(5))
SUBJECT(hooked, patchable_function_entry(8, 6))
SUBJECT(hooked5, patchable_function_entry(5))
SUBJECT(lean, patchable_function_entry(8, 6))
SUBJECT(lean5, patchable_function_entry(5))
SUBJECT(counted, patchable_function_entry(8, 6))
SUBJECT(far, patchable_function_entry(8, 6))
SUBJECT(bare_small)
SUBJECT(bare_calling)
SUBJECT(raw_small)
SUBJECT(raw_calling)
#ifdef __AVX__
/* A file that names ymm registers may keep values in them across a call. */
typedef double Four __attribute__((vector_size(32)));
OPAQUE Four NAME(twice)(Four four) { return four + four; }
#endif
#ifdef __clang__
SUBJECT(xray, xray_always_instrument)
#endif

OPAQUE int NAME(on_entry)(uint64_t* ctx) { return FULL_BODY(0); }
OPAQUE int NAME(on_exit)(uint64_t* ctx) { return FULL_BODY(3); }
OPAQUE int NAME(lean_on_entry)(uint64_t* ctx) { return LEAN_BODY(0); }
OPAQUE int NAME(lean_on_exit)(uint64_t* ctx) { return LEAN_BODY(3); }
OPAQUE int NAME(count_entry)(uint64_t* ctx) { return COUNTING_BODY(entries); }
OPAQUE int NAME(count_exit)(uint64_t* ctx) { return COUNTING_BODY(exits); }
#define WRAPPER(name, entry, exit)                 \
  OPAQUE long NAME(name)(long a, long b, long c) { \
    uint64_t ctx[4];                               \
    ctx[0] = a, ctx[1] = b, ctx[2] = c;            \
    entry(ctx);                                    \
    ctx[3] = NAME(plain)(ctx[0], ctx[1], ctx[2]);  \
    exit(ctx);                                     \
    return ctx[3];                                 \
  }

int library_on_entry(uint64_t*ctx), library_on_exit(uint64_t*ctx);

WRAPPER(wrapper, NAME(on_entry), NAME(on_exit))
WRAPPER(lean_wrapper, NAME(lean_on_entry), NAME(lean_on_exit))
WRAPPER(counted_wrapper, NAME(count_entry), NAME(count_exit))
WRAPPER(far_wrapper, library_on_entry, library_on_exit)
