// A spec applied to one case: offsets, and a flat list of instructions.
#pragma once

#include <string>
#include <vector>

#include "compiler/instantiate/case.h"
#include "compiler/instantiate/frame.h"
#include "compiler/spec/spec.h"

namespace trampc {

// Why a spec makes no code for a case.
struct Refusal {
  std::string error;  // Such as "E2BIG".
  std::string reason;
  Span span;

  std::string Text() const { return error + ": " + reason; }
};

struct Instruction {
  Action action;
  StatementId statement;
  Value a;  // Those that it lacks are of Kind::kNone.
  Value b;
  Value c;

  int32_t base_offset = 0;  // Where in the frame the base register of its slot points.

  const Value& operand(size_t position) const { return position == 0 ? a : position == 1 ? b : c; }
  // Of an operand that is memory, a slot or a slot's address.
  static Register BaseOf(const Value& place) {
    return place.is_in_frame() && place.reg == kNoRegister ? kRbp : place.reg;
  }
  int64_t DisplacementOf(const Value& place) const {
    return place.is_in_frame() ? place.number - base_offset : place.number;
  }
};

struct Encoding {
  Value origin;  // The address of the first byte; kNone if the spec does not say.
  bool zero_with_xor = false;
  bool sign_extend = true;
  int64_t max_size = 0;
  int64_t max_distance = 0;
};

struct Instance {
  const Spec* spec = nullptr;
  const Case* input = nullptr;
  Frame frame;
  Encoding encoding;
  bool has_return_address = true;
  int64_t pushed_words = 0;  // Below the return address, by the time the code is entered.
  std::vector<Instruction> code;
  uint32_t labels = 0;  // They are numbered from 0, and each is placed once.

  const Statement& SourceOf(const Instruction& instruction) const {
    return (*spec)[instruction.statement];
  }
};

}  // namespace trampc
