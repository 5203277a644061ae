// One trampoline as a linker sees it: named, and owing nothing to the case that it was made from.
#pragma once

#include <cstdint>
#include <map>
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
  // What a relocation names.
  struct Target {
    std::string symbol;             // Empty for a number.
    bool is_entered = false;        // The code goes there, or offers it as a callee.
    bool is_thread_offset = false;  // It is thread-local, and the code loads where it lies.
  };

  std::string symbol;  // Of the entry.
  bool is_local = false;
  std::string section = ".text";
  Code code;
  std::vector<Target> targets;                 // For each relocation.
  std::map<std::string, std::string> strings;  // Local ones, by their symbols.
  std::vector<UnwindChange> unwind;
  uint32_t alignment = 16;
  uint32_t cet_features = 0;  // Those that the code is fit for.
};

std::vector<Routine::Target> TargetsOf(const Instance& instance, const Code& code);

// Throws SpecFault, and InputError for a name that a symbol cannot have.
Routine MakeRoutine(std::string symbol, const Instance& instance, const Code& code);

// What a file of these routines may claim.
uint32_t CommonCetFeatures(std::span<const Routine> routines);

}  // namespace trampc
