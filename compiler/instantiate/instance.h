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

  const Value& operand(size_t position) const { return position == 0 ? a : position == 1 ? b : c; }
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
  std::vector<Instruction> code;
  uint32_t labels = 0;  // They are numbered from 0, and each is placed once.

  const Statement& SourceOf(const Instruction& instruction) const {
    return (*spec)[instruction.statement];
  }
};

}  // namespace trampc
