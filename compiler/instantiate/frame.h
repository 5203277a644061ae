// The offsets of a frame's slots for one case.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/spec/spec.h"

namespace trampc {

class Evaluator;

// An absent slot has no size, and the offset at which it would have begun.
struct SlotPlace {
  // Of its lowest byte, from Spec::frame_origin(), as if no dynamic slot had any size.
  int64_t offset = 0;
  int64_t size = 0;
  bool present = false;
  bool is_dynamic = false;

  int64_t end() const { return offset + size; }
  bool takes_room() const { return size > 0 || is_dynamic; }
  bool operator==(const SlotPlace&) const = default;
};

struct Frame {
  std::vector<SlotPlace> slots;  // In the order of Spec::slots.
  int64_t size = 0;              // What the prologue subtracts from rsp.

  bool operator==(const Frame&) const = default;
};

// Where the base line points, as an offset like a slot's.
int64_t OffsetOf(const Spec& spec, const Frame& frame, const BaseLine& line);

// Where offset 0 of the frame lies, from the entry rsp. A prologue sets rbp one word below that.
inline int64_t OriginInStack(const Spec& spec) { return spec.hangs_on_entry ? 0 : -8; }

// A point from which offsets are given: a line of the frame, or a dynamic slot.
struct Origin {
  std::string name;
  int64_t offset = 0;
  uint32_t slots_above = 0;
};

// From the highest to the lowest. The first is `rbp` or `entry`. Below `rbp`, `rsp` is implied.
std::vector<Origin> LinesOf(const Spec& spec, const Frame& frame);
// Where the slot's section begins: the first line, or a dynamic slot.
Origin OriginOf(const Spec& spec, const Frame& frame, uint32_t slot);
// That, and in a frame with an `entry` line the other lines of the section.
std::vector<Origin> OriginsOf(const Spec& spec, const Frame& frame, uint32_t slot);
// The slot's offset in terms that two frames share: from its dynamic slot, or the entry rsp.
int64_t ComparableOffset(const Spec& spec, const Frame& frame, uint32_t slot);
// Where the spec's first view points, if that is at a known distance from the slot.
std::optional<int64_t> ContextOffset(const Spec& spec, const Frame& frame, uint32_t slot);

void LayOutFrame(Evaluator& evaluator, Frame& frame);

}  // namespace trampc
