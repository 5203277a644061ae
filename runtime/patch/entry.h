// The nops that -fpatchable-function-entry leaves, and how to turn them into a jump and back.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/modules/module.h"
#include "runtime/patch/text_patch.h"

namespace trampc::runtime {

struct Entry {
  enum class Style : uint8_t {
    kNone,
    kPadded,     // =8,6 or =7,5: five bytes before the function, and two at its start.
    kWideNop,    // =5 from clang: one instruction.
    kSplitNops,  // =5 from gcc: five instructions, and a thread can be stopped between them.
  };

  bool is_patchable() const { return style == Style::kPadded || style == Style::kWideNop; }
  // Where the function's own instructions begin.
  uint64_t body() const { return nops + (style == Style::kPadded ? 2 : 5); }

  uint64_t nops = 0;             // After ENDBR, if there is one.
  uint8_t padding_distance = 0;  // From a padded entry's five bytes up to `nops`.
  Style style = Style::kNone;
  std::array<uint8_t, 5> original{};
};

// Judges by the bytes, which must not have been patched. The compiler's table is of no use: with
// gcc 12 the linker can drop whole parts of it.
Entry FindEntry(const Module& module, uint64_t function);

// Whether it was built with the flag. Call it before any function is patched.
bool HasPatchableEntries(const Module& module);

// Sends calls of the function to `target`, or to the function itself again if `target` is 0.
void Redirect(const Module& module, const Entry& entry, uint64_t target, TextPatch& patch);

// Rewrites every split entry as one wide nop. No thread may be running the module's code.
void JoinSplitNops(Module& module);

}  // namespace trampc::runtime
