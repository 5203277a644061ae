// What a function does that a trampoline would upset, if that stood in for its caller.
#pragma once

#include "runtime/survey/survey.h"

namespace trampc::runtime {

// Whether it, or code that it jumps on to, reads its return address: as setjmp and dlsym do.
bool ReadsReturnAddress(const Survey& survey, const Routine& routine);

// Whether it, or code that it reaches before it has made rbx its own, takes a value in rbx or
// leaves one there. Hand-written subroutines do, and some other languages' functions.
bool SharesRbx(const Survey& survey, const Routine& routine);

}  // namespace trampc::runtime
