// Which code each entry of .eh_frame covers. That outlasts stripping.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace trampc {

struct UnwindEntry {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t field = 0;  // Where the section gives `address`. In an object, a relocation fills it in.
};

// `address` is that of the section.
std::vector<UnwindEntry> ReadUnwindEntries(std::span<const uint8_t> section, uint64_t address);

}  // namespace trampc
