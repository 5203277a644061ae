// What trampc makes of a trampoline's spec: its bytes, and what `check` says of that one case.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/machine/processor.h"
#include "tests/machine/trampoline.h"

namespace trampc::testing {

struct Objection {
  enum class Ground : uint8_t {
    // A read of an unwritten or spoiled value, or a use of memory below rsp. The checker objects to
    // those on purpose, even where they do no harm.
    kPrinciple,
    // xsaveopt skips what an earlier xrstor took from the same address, though the stack has been
    // reused since. No single run can show that.
    kXsaveopt,
    kOther,
  };
  Ground ground = Ground::kOther;
  std::string text;
};

struct CheckedCode {
  std::string error;                  // Why there is no code.
  std::vector<uint8_t> bytes;         // For the processor's addresses.
  std::vector<Objection> objections;  // Findings and bounds.

  bool is_accepted() const { return objections.empty(); }
  bool objects_on(Objection::Ground ground) const {
    return std::ranges::count(objections, ground, &Objection::ground) > 0;
  }
};

CheckedCode EmitAndCheck(const Trampoline& trampoline, const Processor& processor);

}  // namespace trampc::testing
