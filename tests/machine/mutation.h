// The small mistakes that people make in assembly.
#pragma once

#include "tests/machine/runnable.h"
#include "tests/machine/trampoline.h"

namespace trampc::testing {

// Changes the code in one place. The contract stays.
void Mutate(Trampoline& trampoline, const Runnable& runnable, Random& random);

}  // namespace trampc::testing
