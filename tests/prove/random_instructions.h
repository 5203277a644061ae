// Random lines of code, from any row of the instruction table.
#pragma once

#include "tests/prove/random_terms.h"

namespace trampc::testing {

// It names only rax, rcx, rdx, rsi, r8, vectors 0 to 2, k1, and the slot `area` of 8 words. Unless
// it `may_harm`, it neither branches nor moves rsp, and it leaves the control words alone.
std::string RandomInstruction(Dice& dice, RandomTerms& terms, bool may_harm);

// A number at or near an edge between encodings.
std::string EdgeNumber(Dice& dice, RandomTerms& terms, int bytes);

}  // namespace trampc::testing
