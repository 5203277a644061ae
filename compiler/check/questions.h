// The questions that are asked of a case, by the file that answers them.
#pragma once

#include "compiler/check/machine.h"

namespace trampc {

// layout.cc: is everything where it can be?
void CheckBitFields(const Spec& spec, Faults& faults);
void CheckFrame(const Spec& spec, const Frame& frame, const Caller& caller, Faults& faults);
bool CheckBounds(Machine& machine, const Value& place, int64_t bytes, bool stores);

// data_flow.cc: has what is read been written?
Word CheckDefined(Machine& machine, const Value& operand, const Word& word);

// calling_convention.cc: do caller, body and callees get what the ABI promises?
Word CallerWord(const WordPlace& place);
void Call(Machine& machine, const Word& target);
void Return(Machine& machine, const Word& address);
void EnterBody(Machine& machine);

// callees.cc: is each routine called as its extern says?
void CheckCalleeIsDue(Machine& machine);
void ApplyEffects(Machine& machine);
void CheckNothingIsOwed(Machine& machine);
void CheckHooksAreCalled(const Machine& machine, Faults& faults);

// views.cc: does a hook find what it assumes?
void CheckClaim(Machine& machine);

// describe.cc
std::string Describe(const Machine& machine, const Word& word);
std::string DescribeOperand(const Machine& machine, const Value& operand);
// The slot in which the byte at rbp + offset lies, or kNoIndex.
uint32_t SlotAt(const Frame& frame, int64_t offset);

// Is `found` the first `bytes` bytes of `wanted`?
inline bool Matches(const Word& found, const Word& wanted, int bytes = 8) {
  return found.tag == Word::Tag::kReported ||
         (found.tag == wanted.tag && found.id == wanted.id && found.value == wanted.value &&
          found.unknown == 0 && found.is_certain && (found.is_whole || bytes <= 4));
}

}  // namespace trampc
