// The records that generated code points at. None is ever freed: a thread may be stopped anywhere
// in an image for any time. Attaching the same hook to the same function again reuses them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/include/trampc/runtime.h"

namespace trampc::runtime {

struct CopiedHook;
struct Passing;
struct Shape;
struct Site;

// What a hook may do, as far as its machine code shows. Each `false` lets a trampoline do less.
struct HookEffects {
  bool writes_errno = true;
  bool uses_vectors = true;     // Vector, mask and x87 registers.
  bool reads_below_ctx = true;  // func_meta, the function's address, run_ctx or a cookie.
  bool writes_ctx = true;
  bool names_replace = true;  // Its file uses tramp_replace somewhere.

  bool operator==(const HookEffects&) const = default;
};

// One hook on one function.
struct Cell {
  static constexpr uint64_t kOffAtExit = ~uint64_t{0};

  tramp_run_ctx run_ctx{};
  // Each attachment has its own serial. A session's exit runs only if `serial_at_exit` is the
  // `serial` that its entry saw, and while the hook is off the two differ.
  uint64_t serial = 0;
  uint64_t serial_at_exit = kOffAtExit;
  uint64_t misses = 0;

  uint64_t hook = 0;
  const CopiedHook* copy = nullptr;  // Null if the hook is called.
  const Passing* passing = nullptr;
  Site* site = nullptr;
  Cell* next_of_site = nullptr;
  tramp_link* link = nullptr;  // Null while the cell is free.
  tramp_kind kind = TRAMP_FENTRY;
  HookEffects effects;
};

// One trampoline.
struct Image {
  void (*detour)() = nullptr;  // Where it goes, with r11 pointing here, if the guard is not clear.
  uint64_t address = 0;
  uint64_t function = 0;
  uint64_t body = 0;  // Where the function goes on when no hook runs.
  Cell** cells = nullptr;
  size_t cell_count = 0;
  const Shape* shape = nullptr;
  const char* name = nullptr;
  Image* next_of_site = nullptr;
};

}  // namespace trampc::runtime
