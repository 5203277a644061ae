// A random trampoline: its code, and the contract that the code may or may not keep.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/isa/shapes.h"
#include "tests/machine/function.h"

namespace trampc::testing {

// An instruction or a label.
struct Line {
  Sample sample;
  // The label; or what the last operand stands for, if that is a label or a routine.
  std::string name;
  bool is_written_as_bytes = false;
  bool names_slot = false;  // If its memory is a word of the frame's slot.

  bool is_label() const { return sample.row == nullptr; }
};

// What a hook finds in a register, or in a word of its view.
struct Promise {
  enum class Kind : uint8_t { kNumber, kArgument, kResult };
  Register reg = kNoRegister;
  int view_word = 0;  // Without a register: its index from rdi.
  Kind kind = Kind::kNumber;
  int64_t number = 0;  // Or the index among Function::arguments.
};

struct Hook {
  enum class Effect : uint8_t { kNone, kGatesNext, kOwesNext, kVerdict };
  std::vector<Promise> promises;
  Effect effect = Effect::kNone;
};

// One slot, `area`, that holds all locals, and lies below the registers that are pushed after rbp.
struct NamedFrame {
  int pushed_words = 0;
  int area_words = 0;
};

struct Trampoline {
  Function function;
  bool patch_site = false;
  bool has_red_zone = false;
  bool passes_r10 = false;
  bool knows_addresses = false;  // Otherwise they are relocations.
  std::optional<NamedFrame> frame;
  std::vector<Hook> hooks;
  std::vector<Line> lines;
};

inline constexpr std::string_view kBodyName = "target";
inline std::string HookName(size_t index) { return "hook" + std::to_string(index); }

std::string SpecText(const Trampoline& trampoline);

}  // namespace trampc::testing
