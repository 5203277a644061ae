// The runtime has two halves, and these tables are all that passes between them.
//
// The *front* lies among the program's libraries. The *engine* lies in a link namespace of its own,
// with its own copy of the C library: its errno, environ and stdio are not the program's.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <cstdio>

#include "runtime/base/address.h"
#include "runtime/base/records.h"

namespace trampc::runtime {

// One thread-local word, the *guard*, both stops recursion and tells a detach which hook a thread
// is in. Around each hook a trampoline stores the hook's cell at ctx[-3] and `ctx` in the guard.
constexpr uint64_t kGuardClear = 0;
constexpr uint64_t kGuardNewThread = 1;  // The front has yet to list this thread.
constexpr uint64_t kGuardInRuntime = 2;
constexpr int kRunCtxIndex = -3;

// A thread that has run a trampoline. It may have ended since, and its guard be gone.
struct ListedThread {
  int id;
  uint64_t* guard;
};

// Generated code, described as unwinders expect a library to be.
struct UnwindArea {
  Elf64_Phdr code;
  Elf64_Phdr index;  // Its .eh_frame_hdr.
  const UnwindArea* next;
};

constexpr size_t kGdbEntrySize = 32;

using ModuleVisitor = int (*)(dl_phdr_info*, size_t, void*);

struct Front {
  // From the thread pointer, and so the same in every thread.
  int64_t guard_offset;
  int64_t errno_offset;
  // For trampolines, which call them as specs/userspace/guard.tramp and raw-exit.tramp say.
  void (*admit)();
  void (*admit_exit)();
  void (*park_x87)();
  void (*unpark_x87)();
  // Stops this thread's hooks, and returns what to put back in its guard.
  uint64_t (*suppress_hooks)();
  size_t (*thread_count)();
  ListedThread (*thread)(size_t index);
  bool (*is_thread_alive)(int id);
  void (*reset_threads)();

  // What unwinders get in place of the loader's functions, so that they also find these areas.
  int (*find_object)(void*, dl_find_object*);
  int (*iterate_modules)(ModuleVisitor, void*);
  void (*add_unwind_area)(UnwindArea*);
  void (*announce_to_gdb)(void* entry_memory, const uint8_t* object, uint64_t size);

  // The program's own.
  char*** environment;
  const char* is_single_threaded;
  FILE** output;
  FILE** error;
  FILE* (*open_stream)(int, const char*);
  int (*descriptor_of)(FILE*);
  int (*at_exit)(void (*)());
  void (*before_exit_handlers)(void (*)(void*));
  int (*at_fork)(void (*)(), void (*)(), void (*)());

  // The first module of the engine's namespace. Null if a test has linked the engine in.
  const link_map* private_modules;
  // One thread at a time.
  void (*call_on_private_stack)(void*, void (*)(void*));
};

struct Engine {
  decltype(&tramp_attach) attach;
  decltype(&tramp_detach) detach;
  decltype(&tramp_link_functions) link_functions;
  decltype(&tramp_link_misses) link_misses;
  decltype(&tramp_declare) declare;
  decltype(&tramp_error) error;
  decltype(&tramp_on_warning) on_warning;
  decltype(&tramp_image_count) image_count;
  decltype(&tramp_image_info) image_info;
  decltype(&tramp_image_read) image_read;
  decltype(&tramp_write_perf_map) write_perf_map;
  decltype(&tramp_write_jitdump) write_jitdump;
  // Does what `trampc run` has asked for, if it started the program.
  void (*start_run)(int argc, char** argv);
};

using StartEngine = const Engine*(const Front*);
extern "C" StartEngine trampc_start_engine;

// In the engine.
inline const Front* front = nullptr;

template <typename T>
T& ThreadWord(int64_t offset) {
  return *At<T>(AddressOf(__builtin_thread_pointer()) + offset);
}

}  // namespace trampc::runtime
