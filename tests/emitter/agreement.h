// Runs a spec's emitter, under the sanitizers, beside the compiler on seeded cases.
#pragma once

#include <cstdint>
#include <string>

namespace trampc::testing {

struct Agreement {
  size_t emitted = 0;
  size_t refused = 0;
  size_t faults = 0;
  size_t different_codes = 0;  // Among those emitted.
  std::string disagreement;    // The first, with its case.
};

// Throws InputError if the spec has an error, or can have no emitter.
Agreement CompareEmitter(const std::string& spec_text, size_t cases, uint64_t seed);

}  // namespace trampc::testing
