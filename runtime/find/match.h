// A function that a request means, and one way into it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/find/libc_spellings.h"
#include "runtime/patch/site.h"

namespace trampc::runtime {

inline constexpr std::string_view kIsCopy =
    "it is a copy that the optimiser made, with other arguments; use a .raw hook";

struct Match {
  bool has_entry() const { return entry.style != Entry::Style::kNone; }

  Module* module = nullptr;
  std::string_view name;  // Ends in a NUL.
  uint64_t address = 0;
  Entry entry;
  std::vector<GotSlot> slots;          // The way in, if it has no entry.
  std::string refusal;                 // Empty if there is a way in.
  std::string why_no_entry;            // If the slots stand in for an entry that cannot be patched.
  std::vector<const Module*> callers;  // The files that import it.
  // The copy that takes all of the function's calls, with arguments of its own. Null if there is
  // none.
  const ElfFunction* sole_copy = nullptr;
  bool is_copy = false;
  bool is_literal = true;              // The pattern fits the symbol as it stands.
  bool takes_every_name = false;       // It means the code, by whichever name that is called.
  const Spelling* spelling = nullptr;  // If the pattern fits only its usual name.
  std::string yields_to;  // It gets no hook if one of the same kind has asked for this name.
};

}  // namespace trampc::runtime
