// What one reading of all of a file's code shows: where its functions are, where control may
// arrive, and which bytes never run. Addresses are the file's own.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/modules/module.h"
#include "runtime/survey/frames.h"

namespace trampc::runtime {

// The code from one symbol or unwind entry to its end, or to the start of the next.
struct Routine {
  enum class Kind : uint8_t {
    kFunction,
    kPart,   // Of a function, which jumps to it: what a compiler sets aside as cold.
    kOther,  // No call leads to it: the start of a process, say, or the return from a signal.
  };

  // It has a habit if that is its own, or that of a routine which it passes to.
  struct Habit {
    bool is_own = false;
    std::vector<const Routine*> passes_to;
  };
  struct Habits {
    Habit reads_return_address;
    Habit shares_rbx;
  };

  Range code;
  Kind kind = Kind::kFunction;
  bool is_named = false;
  bool has_known_end = false;
  bool loops = false;              // It jumps back to its own first instruction.
  bool loops_from_afar = false;    // So does a part of it, or a jump table.
  bool is_entered_inside = false;  // From elsewhere, past its first instruction.
  bool runs_past_end = false;
  bool returns_flags = false;              // Some caller tests them at once.
  mutable std::shared_ptr<Habits> habits;  // Null until they are asked for.
};

// As compilers name the code that they set apart from its function.
bool IsNameOfPart(std::string_view symbol);

struct Survey {
  explicit Survey(ElfFile& surveyed);

  const Routine* RoutineAround(uint64_t address) const;
  // After its ENDBR, if it has one.
  uint64_t FirstInstructionOf(const Routine& routine) const;
  // Whether a jump, a table or a pointer may lead to any of those bytes.
  bool HasTarget(Range bytes) const;
  // The stretches of padding that overlap those bytes.
  std::span<const Range> PaddingIn(Range bytes) const;

  ElfFile& file;
  Frames frames;
  std::vector<Routine> routines;  // All three are in order.
  std::vector<Range> padding;
  std::vector<uint32_t> targets;
  uint8_t vector_bytes = 16;  // Of the widest register that the file names.
};

// It is made at the first call, and kept. The module must have its file.
Survey& SurveyOf(Module& module);

}  // namespace trampc::runtime
