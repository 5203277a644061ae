// The offsets of a frame's slots for one case.
#pragma once

#include <cstdint>
#include <vector>

namespace trampc {

class Evaluator;

// An absent slot has no size, and the offset at which it would have begun.
struct SlotPlace {
  int64_t offset = 0;  // Of its lowest byte, from rbp.
  int64_t size = 0;
  bool present = false;

  int64_t end() const { return offset + size; }
  bool operator==(const SlotPlace&) const = default;
};

struct Frame {
  std::vector<SlotPlace> slots;  // In the order of Spec::slots.
  int64_t size = 0;              // What the prologue subtracts from rsp.

  bool operator==(const Frame&) const = default;
};

void LayOutFrame(Evaluator& evaluator, Frame& frame);

}  // namespace trampc
