// What the tests that run code need to know of their surroundings.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "tests/machine/processor.h"

namespace trampc::testing {

// If not, it says that the test is skipped.
inline bool CanRunCode() {
  if (!Processor::IsAvailable()) MESSAGE("this processor has no AVX, so the test was skipped");
  return Processor::IsAvailable();
}

// Lets a longer run, or another seed, be asked for without a rebuild.
inline uint64_t NumberFromEnvironment(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

}  // namespace trampc::testing
