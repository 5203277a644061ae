// One trampoline as a linker sees it: named, and owing nothing to the case that it was made from.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "backend_x86/code.h"
#include "backend_x86/unwind.h"
#include "compiler/instantiate/instance.h"

namespace trampc {

// The bits of GNU_PROPERTY_X86_FEATURE_1_AND.
inline constexpr uint32_t kIndirectBranchTracking = 1;
inline constexpr uint32_t kShadowStack = 2;

struct Routine {
  std::string symbol;  // Of the entry.
  Code code;
  std::vector<std::string> targets;  // For each relocation, its symbol; empty for a number.
  std::vector<UnwindChange> unwind;
  uint32_t alignment = 16;
  uint32_t cet_features = 0;  // Those that the code is fit for.
};

// Throws SpecFault, and InputError for a name that a symbol cannot have.
Routine MakeRoutine(std::string symbol, const Instance& instance, const Code& code);

// What a file of these routines may claim.
uint32_t CommonCetFeatures(std::span<const Routine> routines);

}  // namespace trampc
