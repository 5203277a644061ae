// Random trampolines that keep their contracts.
#pragma once

#include "tests/machine/runnable.h"
#include "tests/machine/trampoline.h"

namespace trampc::testing {

Trampoline BuildRightTrampoline(const Runnable& runnable, Random& random);

}  // namespace trampc::testing
