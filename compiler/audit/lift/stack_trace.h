// Which places of the stack a stub touches. stack_flow.h says what a part is.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/audit/lift/outline.h"
#include "compiler/audit/lift/spelling.h"
#include "compiler/instantiate/bases.h"

namespace trampc::audit {

struct Touch {
  enum class Kind : uint8_t {
    kAccess,
    kOpenArea,  // An access of at least `size` bytes, such as xsave's.
    kAddress,   // The address is taken.
    kMark,      // The spec must be able to name the place, but the code does nothing with it.
  };

  FramePoint place;
  Kind kind = Kind::kAccess;
  int64_t size = 0;
  std::string name;  // If what it does there suggests one.
};

// What one instruction can say with slots.
struct StackUse {
  std::optional<FramePoint> operand;  // Where its memory operand is,
  Register base = kNoRegister;        // through this register,
  FramePoint base_point;              // which points here.
  bool needs_telling = false;         // The compiler would not know that.
  Bases known;                        // What the compiler knows, once told.
  std::optional<FramePoint> pushed;
};

struct StackPart {
  bool is_switch = false;  // rsp was replaced, not lowered.
  int64_t lowest = 0;      // That rsp reaches.
};

struct StackTrace {
  std::vector<StackUse> uses;  // For each piece.
  std::vector<Touch> touches;
  std::map<uint32_t, StackPart> parts;
  int64_t return_address = 0;  // In the entry's part.
};

StackTrace TraceStack(const MachineCode& code, const Outline& outline,
                      const std::vector<std::optional<Spelling>>& spellings);

}  // namespace trampc::audit
