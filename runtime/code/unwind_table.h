// .eh_frame data for images.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/code/code_memory.h"
#include "runtime/code/shape.h"

namespace trampc::runtime {

struct Placement {
  uint64_t address;
  const Shape* shape;
};

// A whole .eh_frame section. Its addresses are absolute, so it may lie anywhere.
std::vector<uint8_t> BuildUnwindTable(std::span<const Placement> placements);

// Lets every unwinder that has been redirected pass through the code. `placements` are in order.
void PublishUnwindTable(Range code, std::span<const Placement> placements, CodeMemory& memory);

}  // namespace trampc::runtime
