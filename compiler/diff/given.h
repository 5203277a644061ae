// Which registers the old code means a routine, the body or the caller to get. Rule 4 of
// comparer.h.
#pragma once

#include <vector>

#include "compiler/diff/side.h"

namespace trampc::diff {

struct Given {
  Register reg = kNoRegister;  // rsp stands for the words that it points at.
  // The code also used it for something else, so the new code may do without it.
  bool may_be_scratch = false;
};

// The side must have run.
std::vector<Given> FindGiven(const Side& side, const machine::Trace::Call& call);
// How many bytes of rax the caller is meant to get, beyond what the check `result` asks.
int CountBytesGiven(const Side& side, const machine::Trace::Delivery& delivery);

// Has the code put a value in this register?
bool IsFilled(const machine::Trace::Call& call, Register id);
bool HasClaim(const machine::Trace::Call& call, machine::Claim::Kind kind, Register id);

}  // namespace trampc::diff
