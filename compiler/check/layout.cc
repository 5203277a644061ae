#include "compiler/check/layout.h"

#include <fmt/format.h>

namespace trampc {
namespace {

void CheckOverlap(const Spec& spec, const Frame& frame, uint32_t moved, Faults& faults) {
  const SlotPlace& place = frame.slots[moved];
  const Slot& slot = spec.slots[moved];
  for (uint32_t other = 0; other < frame.slots.size(); ++other) {
    const int64_t shared = std::min(place.end(), frame.slots[other].end()) -
                           std::max(place.offset, frame.slots[other].offset);
    if (other >= moved || shared <= 0) continue;
    faults.Add(Check::kOverlap, slot.span, [&] {
      return Explanation{
          fmt::format("`{}` overlaps `{}` by {} bytes", slot.name, spec.slots[other].name, shared),
          {{spec.slots[other].span, fmt::format("`{}` is declared here", spec.slots[other].name)}},
          {{moved, "overlaps"}, {other, "overlapped"}}};
    });
  }
  if (slot.area != Slot::Area::kCaller && place.end() > 0) {
    faults.Add(Check::kBounds, slot.span, [&] {
      return Explanation{fmt::format("`{}` reaches {} bytes above {}, out of the frame", slot.name,
                                     place.end(), spec.frame_origin()),
                         {},
                         {{moved, "out of the frame"}}};
    });
  }
}

}  // namespace

void CheckBitFields(const Spec& spec, Faults& faults) {
  for (const BitField& field : spec.bit_fields) {
    for (const BitField* earlier = spec.bit_fields.data(); earlier != &field; ++earlier) {
      if (earlier->bits != field.bits || (earlier->mask() & field.mask()) == 0) continue;
      faults.Add(Check::kBitOverlap, field.span, [&] {
        return Explanation{
            fmt::format("`{}` shares the bits {:#x} of {} with `{}`", field.name,
                        earlier->mask() & field.mask(), spec.bits[field.bits], earlier->name),
            {{earlier->span, fmt::format("`{}` is declared here", earlier->name)}}};
      });
    }
  }
}

void CheckFrame(const Spec& spec, const Frame& frame, const machine::Contract& contract,
                Faults& faults) {
  const int64_t known = spec.hangs_on_entry ? contract.entry_alignment : 16;
  // Slots that follow one another cannot collide, so only `at` makes this worth asking.
  const bool has_fixed_slot =
      std::ranges::any_of(spec.slots, [](const Slot& slot) { return slot.offset != kNoExpr; });
  for (uint32_t i = 0; i < frame.slots.size(); ++i) {
    const Slot& slot = spec.slots[i];
    if (frame.slots[i].size == 0) continue;
    if (has_fixed_slot) CheckOverlap(spec, frame, i, faults);
    // The machine asks this of a later section, once it knows where that lies.
    if (slot.anchor != kNoIndex) continue;
    // The caller aligned rsp before the return addresses were pushed.
    const int64_t from_aligned =
        frame.slots[i].offset + OriginInStack(spec) - contract.return_bytes();
    if (slot.is_pad() || (slot.alignment <= known && from_aligned % slot.alignment == 0)) continue;
    faults.Add(Check::kSlotAlignment, slot.span, [&] {
      return Explanation{fmt::format("`{}` at {}{:+} is not {}aligned to {} bytes", slot.name,
                                     spec.frame_origin(), frame.slots[i].offset,
                                     slot.alignment > known ? "known to be " : "", slot.alignment),
                         {},
                         {{i, "misaligned"}}};
    });
  }
}

}  // namespace trampc
