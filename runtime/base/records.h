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

// Of the registers that the ABI lets a function spoil. The default is all of them.
struct RegisterSet {
  static constexpr RegisterSet None() { return {0, 0, false, false, false}; }
  bool operator==(const RegisterSet&) const = default;

  uint16_t generals = UINT16_MAX;  // A bit for each, by the processor's numbers.
  uint32_t vectors = UINT32_MAX;
  bool wide_lanes = true;  // Those of `vectors` past the first 16 bytes.
  bool masks = true;
  bool x87 = true;
};

constexpr RegisterSet operator|(RegisterSet a, RegisterSet b) {
  return {static_cast<uint16_t>(a.generals | b.generals), a.vectors | b.vectors,
          a.wide_lanes || b.wide_lanes, a.masks || b.masks, a.x87 || b.x87};
}

constexpr RegisterSet operator&(RegisterSet a, RegisterSet b) {
  return {static_cast<uint16_t>(a.generals & b.generals), a.vectors & b.vectors,
          a.wide_lanes && b.wide_lanes, a.masks && b.masks, a.x87 && b.x87};
}

// What a hook may do, as far as its machine code shows. Each `false` lets a trampoline do less.
struct HookEffects {
  bool writes_errno = true;
  bool uses_vectors = true;     // Vector, mask and x87 registers.
  bool reads_below_ctx = true;  // func_meta, the function's address, run_ctx or a cookie.
  bool writes_ctx = true;
  bool is_seen_to_write_ctx = false;  // By a store of its own.
  bool names_replace = true;          // Its file uses tramp_replace somewhere.
  // A bit for each word from ctx[0] on that it may read or write. The last stands for the rest.
  uint32_t used_words = UINT32_MAX;
  RegisterSet spoiled;

  bool operator==(const HookEffects&) const = default;
};

// One hook on one function.
struct Cell {
  static constexpr uint64_t kOffAtExit = ~uint64_t{0};

  void TurnOn(uint64_t new_serial) {
    __atomic_store_n(&misses, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&serial_at_exit, new_serial, __ATOMIC_RELEASE);
    __atomic_store_n(&serial, new_serial, __ATOMIC_RELEASE);
  }
  void TurnOff() {
    __atomic_store_n(&serial, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&serial_at_exit, kOffAtExit, __ATOMIC_RELEASE);
  }

  tramp_run_ctx run_ctx{};
  // Each attachment has its own serial. A session's exit runs only if `serial_at_exit` is the
  // `serial` that its entry saw, and while the hook is off the two differ.
  uint64_t serial = 0;
  uint64_t serial_at_exit = kOffAtExit;
  uint64_t misses = 0;
  uint64_t* miss_counter = nullptr;  // The user's, which counts them too.

  uint64_t hook = 0;
  const CopiedHook* copy = nullptr;  // Null if the hook is called.
  const Passing* passing = nullptr;
  Site* site = nullptr;
  Cell* next_of_site = nullptr;
  tramp_link* link = nullptr;  // Null while the cell is free.
  tramp_kind kind = TRAMP_FENTRY;
  HookEffects effects;
  bool takes_every_name = false;  // Its link means the code, by whichever name that is called.
};

// One trampoline; or, with no cells, the code that has moved out of a function.
struct Image {
  uint64_t address = 0;
  uint64_t function = 0;
  uint64_t body = 0;  // Where the call goes on: the function, its moved code or another trampoline.
  Cell** cells = nullptr;
  size_t cell_count = 0;
  const Shape* shape = nullptr;
  const char* name = nullptr;
  const char* function_name = nullptr;
  Image* next_of_site = nullptr;
  bool takes_call_record = false;
};

}  // namespace trampc::runtime
