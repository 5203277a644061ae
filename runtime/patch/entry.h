// The place in a function that becomes a jump to its trampoline, and how to write that and take it
// back.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "runtime/modules/module.h"
#include "runtime/patch/text_patch.h"

namespace trampc::runtime {

// A patch's first two bytes must change in one store, to hold threads while the rest does.
constexpr bool IsStraddling(uint64_t address, size_t size) {
  return size > 1 && !IsAtomicWrite(address, 2);
}

struct Entry {
  enum class Style : uint8_t {
    kNone,
    // Nops that -fpatchable-function-entry has left.
    kPadded,     // =8,6 or =7,5: five bytes before the function, and two at its start.
    kWideNop,    // =5 from clang: one instruction.
    kSplitNops,  // =5 from gcc: five instructions, and a thread can be stopped between them.
    // The function's own code, which then runs from a copy.
    kWhole,  // One instruction of five bytes or more.
    kHop,    // One of two or more, which becomes a short jump to a long one in padding.
    kPun,    // A shorter one, which borrows the bytes after it for the rest of the jump's distance.
    kWide,   // Several, which is safe only while no other thread can be among them.
  };

  bool is_built_in() const { return style == Style::kPadded || style == Style::kWideNop; }
  bool moves_code() const { return !moved.empty(); }
  // While other threads run. If not, the jump stays, and leads to the moved code.
  bool can_be_taken_back() const { return !moves_code() || !IsStraddling(at, size); }
  bool operator==(const Entry&) const = default;

  uint64_t at = 0;     // The first byte that changes: after ENDBR, and after `pushes`.
  uint64_t relay = 0;  // Where the jump there leads, if not straight to the trampoline.
  Style style = Style::kNone;
  uint8_t size = 0;    // How many bytes change.
  uint8_t pushes = 0;  // The function's leading pushes that run before the jump: a *slide*.
  std::array<uint8_t, 5> original{};
  std::vector<uint8_t> moved;  // The function's first instructions.
};

// Its name in `trampc functions`.
const char* MethodOf(const Entry& entry);

// Finds only nops. It judges by the bytes, which must not have been patched. The compiler's table
// is of no use: with gcc 12 the linker can drop whole parts of it.
Entry FindEntry(const Module& module, uint64_t function);

// Whether it was built with the flag. Call it before any function is patched.
bool HasPatchableEntries(const Module& module);

// Sends calls of the function to `target`, or to the function itself again if `target` is 0. For a
// pun, the relay must lead there already.
void Redirect(const Module& module, const Entry& entry, uint64_t target, TextPatch& patch);

// Rewrites every split entry as one wide nop. No thread may be running the module's code.
void JoinSplitNops(Module& module);

}  // namespace trampc::runtime
