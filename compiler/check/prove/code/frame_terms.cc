#include "compiler/check/prove/code/frame_terms.h"

#include "compiler/check/prove/terms/division.h"

namespace trampc::prove {
namespace {

constexpr Integer kReach = limits::kFrameBytes;

SlotTerms Measure(TermEvaluator& evaluator, const Slot& slot) {
  const Bool is_present = evaluator.Holds(slot.condition);
  Number count =
      slot.is_pad() ? 0 : If(is_present, evaluator.EvaluateIf(is_present, slot.count).number(), 0);
  evaluator.failures.evaluation |= count < 0;
  evaluator.failures.displacement |= AtLeast(count * slot.element_size, kReach + 1);
  if (count.low() < 0 || count.high() > kReach) count = Within(count, 0, kReach);
  return {.size = count * slot.element_size, .is_present = is_present};
}

// Slots above rbp are stacked upward from it, the others downward.
void Stack(TermEvaluator& evaluator, FrameTerms& frame, Alarms& alarms) {
  const std::vector<Slot>& slots = evaluator.spec.slots;
  const auto position = [&](size_t i, Number natural) {
    SlotTerms& place = frame.slots[i];
    alarms.Watch(evaluator, slots[i].span, true, [&] {
      const Bool is_fixed = place.is_present & (slots[i].offset != kNoExpr);
      place.offset =
          If(is_fixed, evaluator.EvaluateIf(is_fixed, slots[i].offset).number(), natural);
      evaluator.failures.displacement |=
          !(Between(place.offset, -kReach, kReach) & Between(place.end(), -kReach, kReach));
    });
    return place;
  };
  const size_t callers = std::ranges::count(slots, Slot::Area::kCaller, &Slot::area);
  Number top;
  for (size_t i = callers; i-- > 0;) top = position(i, top).end();
  frame.size = 0;
  Number bottom;
  for (size_t i = callers; i < slots.size(); ++i) {
    bottom = position(i, bottom - frame.slots[i].size).offset;
    if (slots[i].area == Slot::Area::kFrame) frame.size = Max(0 - bottom, frame.size);
  }
}

}  // namespace

FrameTerms LayOutFrame(TermEvaluator& evaluator, Alarms& alarms) {
  const std::vector<Slot>& slots = evaluator.spec.slots;
  FrameTerms frame;
  for (const Slot& slot : slots)
    alarms.Watch(evaluator, slot.span, true,
                 [&] { frame.slots.push_back(Measure(evaluator, slot)); });
  Stack(evaluator, frame, alarms);

  const auto pad = std::ranges::find_if(slots, &Slot::is_pad);
  if (pad == slots.end()) return frame;
  SlotTerms& gap = frame.slots[pad - slots.begin()];
  alarms.Watch(evaluator, pad->span, gap.is_present, [&] {
    const Number multiple = evaluator.NumberOf(pad->pad_to);
    evaluator.failures.evaluation |= !Between(multiple, 1, 4096);
    gap.size =
        If(gap.is_present,
           Modulo(evaluator.NumberOf(pad->pad_plus) - frame.size, Within(multiple, 1, 4096)), 0);
  });
  gap.is_present = gap.size > 0;
  Stack(evaluator, frame, alarms);
  return frame;
}

void CheckFrame(const Spec& spec, const FrameTerms& frame, Number return_bytes, Alarms& alarms) {
  for (const BitField& field : spec.bit_fields) {
    for (const BitField* earlier = spec.bit_fields.data(); earlier != &field; ++earlier)
      alarms.Add(field.span, Check::kBitOverlap,
                 earlier->bits == field.bits && (earlier->mask() & field.mask()) != 0);
  }
  const bool has_fixed_slot =
      std::ranges::any_of(spec.slots, [](const Slot& slot) { return slot.offset != kNoExpr; });
  for (size_t i = 0; i < frame.slots.size(); ++i) {
    const Slot& slot = spec.slots[i];
    const SlotTerms& place = frame.slots[i];
    const Bool has_bytes = place.size > 0;
    for (const SlotTerms& other : std::span(frame.slots).first(has_fixed_slot ? i : 0)) {
      alarms.Add(slot.span, Check::kOverlap,
                 has_bytes & (other.size > 0) & (place.offset < other.end()) &
                     (other.offset < place.end()));
    }
    if (has_fixed_slot && slot.area != Slot::Area::kCaller)
      alarms.Add(slot.span, Check::kBounds, has_bytes & (place.end() > 0));
    if (slot.is_pad()) continue;
    const Bool is_off = Modulo(place.offset - return_bytes - 8, slot.alignment) > 0;
    alarms.Add(slot.span, Check::kSlotAlignment, has_bytes & (is_off | (slot.alignment > 16)));
  }
}

}  // namespace trampc::prove
