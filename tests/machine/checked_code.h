// What trampc makes of a trampoline's spec: its bytes, and what `check` says of that one case.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/machine/processor.h"
#include "tests/machine/trampoline.h"

namespace trampc::testing {

struct CheckedCode {
  std::string error;                    // Why there is no code.
  std::vector<uint8_t> bytes;           // For the processor's addresses.
  std::vector<std::string> objections;  // Findings and bounds.
  // Each is a read of an unwritten or spoiled value, or a use of memory below rsp. The checker
  // objects to those on purpose, even where they do no harm.
  bool objects_only_on_principle = true;

  bool is_accepted() const { return objections.empty(); }
};

CheckedCode EmitAndCheck(const Trampoline& trampoline, const Processor& processor);

}  // namespace trampc::testing
