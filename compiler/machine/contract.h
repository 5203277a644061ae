// What a program owes to its caller, to the body, and to the routines that it calls.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/isa/conventions.h"
#include "compiler/isa/decode.h"
#include "compiler/machine/program.h"
#include "compiler/source/source_file.h"

namespace trampc::machine {

// Indexes Contract::callees.
enum class CalleeId : uint8_t { kNone = UINT8_MAX };

// An operand with its relocation applied. Memory has no rip and a target is no distance: `symbol`
// and `number` are the address.
struct Place : isa::Operand {
  uint32_t symbol = 0;
  // If it names one, `reg` is rbp and `number` an offset in the frame: see frame.h.
  SlotId slot = SlotId::kNone;
  bool is_in_got = false;  // The memory is a word that holds the symbol's address.

  static Place Of(const isa::Operand& operand) { return {operand}; }
  Address address() const { return {symbol, number}; }
};

// A named part of the frame.
struct Slot {
  std::string_view name;
  Span span;
  int64_t offset = 0;
  int64_t size = 0;
  bool is_present = false;
  bool is_callers = false;        // The code may read it, but not write it.
  SlotId anchor = SlotId::kNone;  // The dynamic slot that begins its section; perhaps itself.
  int64_t alignment = 1;

  int64_t end() const { return offset + size; }
};

// Some bits of a word of a view.
struct ViewField {
  std::string_view row;
  std::string_view name;
  int32_t word = 0;  // From the view's pointer.
  uint8_t shift = 0;
  uint64_t mask = 0;
};

// One thing that a hook finds around a pointer.
struct ViewRow {
  std::string_view view;
  std::string_view name;
  SlotId base = SlotId::kNone;  // What the pointer points at.
  // With `index_sign` 0, the row is this field. Otherwise the field's value, times the sign, is
  // added to the row's index at run time.
  std::optional<ViewField> field;
  int8_t index_sign = 0;

  bool is_field() const { return field && index_sign == 0; }
};

// A value, as a claim names it.
struct Named {
  enum class Kind : uint8_t {
    kAddress,       // symbol + number; also a plain number.
    kFrameAddress,  // Offset `number` of the frame, reached through `slot`.
    kArgument,      // Word `number` of the caller's arguments.
    kResult,        // Word `number` of the function's result so far.
    kVerdict,       // What a hook returns to replace the call: anything but zero.
    kToken,         // What was last returned under the name numbered `number`.
    kAtEntry,       // What `place` held at entry.
    kEnd,           // The address just past the code.
  };
  Kind kind = Kind::kAddress;
  uint32_t symbol = 0;
  int64_t number = 0;
  SlotId slot = SlotId::kNone;
  Place place;
  bool is_others = false;  // The value as it is for the fiber on the other stack.
};

// One line of a routine's contract, or of the program's own.
struct Claim {
  enum class Kind : uint8_t {
    kHolds,    // At the call, `place` holds `value`.
    kReads,    // At the call, `place` has been written.
    kOwns,     // `place` is private to the owner numbered `value`, and zero when first seen.
    kWrites,   // The routine writes `place`, with `value` if `has_value`.
    kEdits,    // The routine may change `place`. What that held then means what it left.
    kAborts,   // The routine does not return.
    kReturns,  // The routine returns `value`.
    kGates,    // `callee` must be called if, and only if, the routine returns other than zero.
    kOwes,     // `callee` must be called later.
  };
  Kind kind = Kind::kHolds;
  CalleeId callee = CalleeId::kNone;
  LineId line = {};
  const ViewRow* row = nullptr;
  Place place;
  Named value;
  bool is_of_dynamic_slot = false;  // All of it, however large it is on this path.
  bool has_value = false;
};

struct OwnClaims {
  std::vector<Claim> on_entry;  // These are given: what places hold, and may be read or written.
  std::vector<Claim> on_body;
  std::vector<Claim> on_exit;  // Of rip and rsp, they say where control goes and with what stack.
};

// A kind of routine that claims can name, such as "the exit routine of a program".
struct Callee {
  std::string_view name;
  Span span;
  bool waits = false;                      // It may be called only when a claim has asked for it.
  const Convention* convention = nullptr;  // Null if it has none of its own.
};

// What is at an address that the code calls or jumps to.
struct Routine {
  enum class Kind : uint8_t {
    kPlain,    // It follows the ABI, and no more is said.
    kBody,     // The function that the trampoline stands in front of.
    kClaimed,  // It has `claims`.
  };
  Kind kind = Kind::kPlain;
  CalleeId callee = CalleeId::kNone;
  std::span<const Claim> claims;
  std::string_view doubt;          // If not empty, why the claims may not be the whole truth.
  bool may_write_numbers = false;  // With its claims not at hand: it may change any in the frame.
  Address address;                 // Filled in by the machine, if it is known.
};

// An integer argument of 1 or 2 bytes that the body gets in a register, extended to 4.
struct NarrowArgument {
  uint32_t word = 0;  // Indexes Contract::arguments.
  bool is_signed = false;
};

struct Contract {
  // How the program is entered.
  bool patch_site = false;  // By a call from the function's start: two return addresses are pushed.
  bool has_return_address = true;
  int64_t pushed_words = 0;  // They lie below the return addresses, and are the program's to drop.
  const Convention* convention = &DefaultConvention();
  bool has_body = true;
  bool is_after_body = false;    // The body has just returned.
  bool names_body = false;       // Some Routine is the body, so no other address is.
  int64_t entry_alignment = 16;  // Of rsp before the return addresses were pushed.
  int64_t call_alignment = 16;
  int64_t body_alignment = 16;
  int64_t red_zone = 0;  // The bytes below rsp that nothing but a call disturbs.

  // What passes from the caller to the body, and back.
  std::span<const WordPlace> arguments;
  std::span<const WordPlace> results;
  std::vector<NarrowArgument> narrow_arguments;
  std::vector<Register> pointers;     // They hold, at entry, addresses outside the frame.
  std::vector<SizedRegister> passes;  // Other registers that the body must get unchanged.
  std::vector<Place> shares;          // Memory that must reach the body, and the caller, unchanged.
  bool result_in_memory = false;
  uint32_t stack_words = 0;  // Of the named arguments.
  // For a variadic function: the first registers that named arguments leave free, and how many
  // stack words must reach the body in all.
  struct Unnamed {
    uint32_t general = 0;
    uint32_t vector = 0;
    uint32_t stack_words = 0;
  };
  std::optional<Unnamed> unnamed;
  // Only for a body whose convention is not the caller's. Its argument words are the same ones.
  struct Body {
    const Convention* convention = nullptr;
    std::span<const WordPlace> arguments;
    std::span<const WordPlace> results;
    bool result_in_memory = false;
    int64_t result_size = 0;
    int64_t result_alignment = 1;
  };
  std::optional<Body> other_body;

  std::vector<Slot> slots;
  bool hangs_on_entry = false;  // Their offsets are from the entry rsp, and not from rbp.
  std::vector<Callee> callees;  // At most 64.

  // From the entry rsp up to the caller's stack arguments.
  int64_t return_bytes() const { return 8 * (pushed_words + has_return_address + patch_site); }
  Body body() const {
    return other_body.value_or(Body{convention, arguments, results, result_in_memory});
  }
  uint32_t passed_stack_words() const { return unnamed ? unnamed->stack_words : stack_words; }
  const Slot& slot(SlotId id) const { return slots[static_cast<size_t>(id)]; }
};

}  // namespace trampc::machine
