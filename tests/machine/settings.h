// What the tests that run code need to know of their surroundings.
#pragma once

#include <doctest/doctest.h>

#include "tests/machine/processor.h"
#include "tests/support/short_run.h"

namespace trampc::testing {

// If not, it says that the test is skipped.
inline bool CanRunCode() {
  if (!Processor::IsAvailable()) MESSAGE("this processor has no AVX, so the test was skipped");
  return Processor::IsAvailable();
}

}  // namespace trampc::testing
