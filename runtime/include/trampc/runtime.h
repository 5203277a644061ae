/* Attaches hooks to the functions of the running process. Link with -ltrampc.
 *
 * Unless its comment says otherwise, a function here
 *   - may be called from any thread at any time, while other threads run the hooked functions;
 *   - takes a lock and allocates: it is not async-signal-safe, and a hook may call it only where
 *     the hook could call malloc;
 *   - leaves errno alone, and on failure leaves a message for tramp_error().
 * A hooked call itself takes no lock and allocates nothing.
 */
#ifndef TRAMPC_RUNTIME_H_
#define TRAMPC_RUNTIME_H_

#include <stddef.h>
#include <stdint.h>

#include "hooks.h"

#ifdef __cplusplus
extern "C" {
#endif

enum tramp_status {
  TRAMP_OK = 0,
  TRAMP_INVALID = 1,   /* A bad argument or prototype. */
  TRAMP_NOT_FOUND = 2, /* No function has that name. */
  TRAMP_REFUSED = 3,   /* The function cannot be hooked in that way. */
  TRAMP_TIMED_OUT = 4,
  TRAMP_SYSTEM = 5 /* A system call failed, or memory ran out. */
};

enum tramp_kind { TRAMP_FENTRY = 0, TRAMP_FEXIT = 1, TRAMP_FMOD_RET = 2, TRAMP_FSESSION = 3 };

enum tramp_flag {
  /* Matching nothing is no error: the function may come with a library that is loaded later. */
  TRAMP_OPTIONAL = 1,
  /* The hook sees registers, and the function needs no signature. See tramp_is_raw(). */
  TRAMP_RAW = 2,
  /* The request has `choose` in place of a hook. */
  TRAMP_CHOOSE = 4,
  /* `choose` is also told the function's types, for which its debug information may be read. */
  TRAMP_WITH_TYPES = 8,
  /* The hook gets only the calls through a global offset table, and so not those that a library
   * makes within itself, where it may hold a lock that the hook needs. */
  TRAMP_GOT = 16
};

enum tramp_type_class {
  TRAMP_TYPE_OTHER = 0, /* Also void, whose size is 0. */
  TRAMP_TYPE_SIGNED = 1,
  TRAMP_TYPE_UNSIGNED = 2, /* Also a pointer that a typedef hides. */
  TRAMP_TYPE_POINTER = 3,
  TRAMP_TYPE_FLOAT = 4 /* float or double */
};

/* An argument or a result. */
struct tramp_typed {
  const char* name; /* May be empty. */
  const char* type; /* As C spells it. */
  enum tramp_type_class type_class;
  uint32_t size;
  /* Where a raw hook finds its first word: the index in ctx, or else that in tramp_raw_stack(). The
   * other is -1, and both are if it is in neither. */
  int32_t ctx_index;
  int32_t stack_index;
};

/* What `choose` is told. It lasts until that returns. Later releases may add fields. */
struct tramp_function {
  const char* name; /* Its symbol; or if it has none, its address in its file, as in "0x1a2b0". */
  const char* file; /* Without its directory. */
  uint64_t address;
  const char*
      method; /* As `trampc functions` names it. A function may come twice: once with "got". */
  const char* why_no_exit; /* Why it can have no raw hook that waits for its exit, or NULL. */
  const struct tramp_typed* result; /* NULL if its types are not known, or were not asked for. */
  const struct tramp_typed* arguments;
  size_t argument_count;
  int is_variadic;
};

/* What `choose` fills in. It comes with the request's kind, TRAMP_RAW flag and cookie. */
struct tramp_choice {
  enum tramp_kind kind;
  uint32_t flags;
  __extension__ union {
    int (*hook)(uint64_t* ctx); /* If it is left NULL, the function is not hooked. */
    long (*modify)(uint64_t* ctx);
  };
  uint64_t cookie;
  uint64_t* misses; /* If not NULL, each miss also adds 1 to it. It must never be freed. */
};

/* One hook on one function, or on all that a glob matches. Fields that are not used must be 0. */
struct tramp_request {
  enum tramp_kind kind;
  uint32_t flags;
  const char* function; /* A symbol or a glob; "libfoo.so*:name" looks in one file only. */
  const void* address;  /* The function's address, instead of `function`. */
  __extension__ union {
    int (*hook)(uint64_t* ctx);
    long (*modify)(uint64_t* ctx); /* For TRAMP_FMOD_RET. */
    /* For TRAMP_CHOOSE. It is called for each function that matches, now or in a library that is
     * loaded later, and perhaps more than once. It runs under the runtime's lock: it must call
     * neither this API nor the loader, nor take a lock that a thread may hold while it calls them.
     */
    void (*choose)(const struct tramp_function* function, struct tramp_choice* choice);
  };
  uint64_t cookie;       /* What tramp_attach_cookie() returns. */
  const char* prototype; /* In C. Without it: tramp_declare(), then DWARF. */
  uint64_t reserved[4];
};

/* What one request attached, now and in libraries that are loaded later. */
struct tramp_link;

/* Attaches all `count` requests and fills `links`, or attaches none. The strings are copied.
 * Every call that begins after this returns runs the hooks. One exception: if another thread is in
 * its very first call of a library's function, the loader's lazy binding can undo a hook on that
 * call's offset table. Link with -z now, or set LD_BIND_NOW=1, to rule that out.
 * Threads: safe. Signal handlers: no. */
enum tramp_status tramp_attach(const struct tramp_request* requests, size_t count,
                               struct tramp_link** links);

/* Detaches and frees `count` links. Once this returns TRAMP_OK, their hooks are not running on any
 * other thread and never will, so their code and data may be freed. It waits for those hooks only,
 * never for a hooked function; a call in progress loses its exit hook. A negative `timeout_ms`
 * waits for ever. After TRAMP_TIMED_OUT or TRAMP_SYSTEM no new call runs the hooks, and the links
 * stay valid for another try. A hook may detach its own link.
 * Threads: safe, but only one may detach a given link. Signal handlers: no. */
enum tramp_status tramp_detach(struct tramp_link* const* links, size_t count, int timeout_ms);

/* The number of functions that the link hooks now.
 * Threads: safe until the link is detached. Signal handlers: no. */
size_t tramp_link_functions(const struct tramp_link* link);

/* The number of calls that skipped the link's hook, because their thread was inside a hook.
 * Threads: safe until the link is detached. Signal handlers: no. */
uint64_t tramp_link_misses(const struct tramp_link* link);

/* Gives the signature of the function that `prototype` names to later requests.
 * Threads: safe. Signal handlers: no. */
enum tramp_status tramp_declare(const char* prototype);

/* Why this thread's last failed call failed. Valid until its next failure.
 * Threads: safe. Signal handlers: no. */
const char* tramp_error(void);

/* Warnings, such as a function that a glob skipped, go to standard error, or to `handler` if it is
 * not NULL. It runs on the thread that attached or loaded a library.
 * Threads: safe. Signal handlers: no. */
void tramp_on_warning(void (*handler)(const char* message, void* user), void* user);

/* A piece of generated code. Images are never changed or freed, and their indices never move. */
struct tramp_image {
  const char* name;
  const char* function;
  uint64_t address;
  uint64_t size;
  uint64_t reserved[4];
};

/* Threads: safe. Signal handlers: no. */
size_t tramp_image_count(void);

/* Threads: safe. Signal handlers: no. */
enum tramp_status tramp_image_info(size_t index, struct tramp_image* image);

/* Copies up to `size` bytes from `offset` of an image, and stores how many in `copied`. An offset
 * at or past the end is TRAMP_INVALID; a read across the end is cut short.
 * Threads: safe. Signal handlers: no. */
enum tramp_status tramp_image_read(size_t index, uint64_t offset, void* buffer, size_t size,
                                   size_t* copied);

/* Lists every image, past and future, in /tmp/perf-PID.map. A forked child writes its own.
 * Threads: safe. Signal handlers: no. */
enum tramp_status tramp_write_perf_map(void);

/* Writes every image, past and future, to DIRECTORY/jit-PID.dump for `perf inject --jit`. A forked
 * child writes its own.
 * Threads: safe. Signal handlers: no. */
enum tramp_status tramp_write_jitdump(const char* directory);

#ifdef __cplusplus
}
#endif

#endif /* TRAMPC_RUNTIME_H_ */
