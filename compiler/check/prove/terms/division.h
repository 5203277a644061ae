// The arithmetic on Numbers that is not linear.
#pragma once

#include "compiler/check/prove/terms/number.h"

namespace trampc::prove {

struct Division {
  Number quotient;  // Rounded toward zero, as in C.
  Number remainder;
};

// It means nothing where the divisor is zero.
Division Divide(Number dividend, Number divisor);

// Bits `shift` to `shift + width - 1`, with no sign.
Number BitRange(Number number, int shift, int width);
// From 0 to modulus - 1, also for a negative number.
Number Modulo(Number number, Number modulus);
// Rounds down.
Number ShiftRight(Number number, int count);
// What a 64-bit register makes of it, as a signed number.
Number Wrap(Number number);

}  // namespace trampc::prove
