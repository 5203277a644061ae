// Memory outside the stack whose content the machine follows. Private to this room.
#pragma once

#include <span>

#include "compiler/machine/sums.h"

namespace trampc::machine {

class Run;

// Two regions with different bases are taken not to overlap.
struct Region {
  enum class Kind : uint8_t {
    kGiven,     // The contract names it.
    kArgument,  // The caller's copy of an argument that it passes by reference.
    kResult,    // Where the caller wants a result that the body returns in registers.
  };
  Kind kind = Kind::kGiven;
  Segment segment = Segment::kNone;
  Sum start;
  int64_t size = 0;
  bool is_writable = false;
  uint32_t first_word = 0;  // In State::outside.
};

// Only at entry. Each of its words then holds a value of its own name.
void AddRegion(Run& run, Region region);

// A routine may change any given memory, but for what the code only reads at a named address.
void ForgetSharedRegions(Run& run);

// These touch the bytes that lie in a region, and return whether all do.
bool ReadRegions(Run& run, Segment segment, const Word& pointer, std::span<Byte> bytes);
bool WriteRegions(Run& run, Segment segment, const Word& pointer, std::span<const Byte> bytes);

// Reports a load or a store that leaves an argument's or a result's region, or a store that the
// contract does not allow. Returns whether it did.
bool ReportMisuseOfRegion(Run& run, const Place& place, const Word& pointer, bool stores);

}  // namespace trampc::machine
