// Instance + Code -> the Program that the machine runs.
#pragma once

#include <vector>

#include "backend_x86/code.h"
#include "compiler/instantiate/instance.h"
#include "compiler/machine/contract.h"

namespace trampc {

// A line is a statement of the spec. The id of a part or of a pause indexes Instance::code.
inline machine::LineId LineOf(StatementId statement) { return machine::LineId{statement.index}; }
inline StatementId StatementOf(machine::LineId line) {
  return StatementId(static_cast<uint32_t>(line));
}

// A register, a slot or other memory.
machine::Place PlaceOf(const Value& value);

// Reuse one for many instances: it keeps its memory.
class ProgramBuilder {
 public:
  // There is a pause at each register that `bytes` are said to spoil. The program
  // lasts as long as `code`, and until the next call.
  machine::Program Build(const Instance& instance, const Code& code);

 private:
  std::vector<machine::Part> parts_;
  std::vector<machine::Pause> pauses_;
  std::vector<uint32_t> pauses_before_label_;  // Those at its own offset.
};

}  // namespace trampc
