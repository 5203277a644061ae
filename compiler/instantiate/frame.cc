#include "compiler/instantiate/frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "compiler/instantiate/evaluator.h"
#include "compiler/source/limits.h"

namespace trampc {
namespace {

void RequireInReach(const Evaluator& evaluator, int64_t bytes) {
  if (bytes < -int64_t{limits::kFrameBytes} || bytes > int64_t{limits::kFrameBytes}) {
    evaluator.Fail(Check::kDisplacement,
                   "this slot lies beyond the reach of a 32-bit displacement");
  }
}

SlotPlace Measure(Evaluator& evaluator, const Slot& slot) {
  evaluator.span = &slot.span;
  if (!evaluator.Holds(slot.condition)) return {};
  const int64_t count = slot.is_pad() ? 0 : evaluator.Number(slot.count);
  if (count < 0)
    evaluator.Fail(Check::kEvaluation,
                   fmt::format("`{}` would have {} elements", slot.name, count));
  RequireInReach(evaluator, count);
  RequireInReach(evaluator, count * slot.element_size);
  return {.size = count * slot.element_size, .present = true, .is_dynamic = slot.is_dynamic};
}

// The caller's slots are stacked upward from the first line, the others downward.
void Stack(Evaluator& evaluator, Frame& frame) {
  const std::vector<Slot>& slots = evaluator.spec().slots;
  const auto position = [&](size_t i, int64_t natural) {
    evaluator.span = &slots[i].span;
    const bool is_fixed = slots[i].offset != kNoExpr && frame.slots[i].present;
    const int64_t origin =
        is_fixed && slots[i].anchor != kNoIndex ? frame.slots[slots[i].anchor].offset : 0;
    if (is_fixed) RequireInReach(evaluator, evaluator.Number(slots[i].offset));
    frame.slots[i].offset = is_fixed ? origin + evaluator.Number(slots[i].offset) : natural;
    RequireInReach(evaluator, frame.slots[i].offset);
    RequireInReach(evaluator, frame.slots[i].end());
  };
  size_t first_below = 0;
  while (first_below < slots.size() && slots[first_below].area == Slot::Area::kCaller)
    ++first_below;
  for (int64_t top = 0, i = static_cast<int64_t>(first_below) - 1; i >= 0;
       top = frame.slots[i--].end())
    position(i, top);
  frame.size = 0;
  int64_t bottom = 0;
  int64_t top_of_size = 0;
  for (size_t i = first_below; i < slots.size(); ++i) {
    position(i, bottom - frame.slots[i].size);
    bottom = frame.slots[i].offset;
    if (i < evaluator.spec().slots_above_size) top_of_size = bottom;
    if (slots[i].area == Slot::Area::kFrame)
      frame.size = std::max(frame.size, top_of_size - bottom);
  }
}

}  // namespace

int64_t OffsetOf(const Spec& spec, const Frame& frame, const BaseLine& line) {
  const bool is_at_entry =
      line.slots_above == 0 || spec.slots[line.slots_above - 1].area == Slot::Area::kCaller;
  return is_at_entry ? 0 : frame.slots[line.slots_above - 1].offset;
}

std::vector<Origin> LinesOf(const Spec& spec, const Frame& frame) {
  const auto count_down_to = [&](Slot::Area area) -> uint32_t {
    return std::ranges::count_if(spec.slots, [&](const Slot& slot) { return slot.area <= area; });
  };
  std::vector<Origin> lines = {{spec.frame_origin(), 0, count_down_to(Slot::Area::kCaller)}};
  for (const BaseLine& line : spec.base_lines)
    lines.push_back({RegisterName(line.reg), OffsetOf(spec, frame, line), line.slots_above});
  // Code that has no prologue may never bring rsp to the lowest slot.
  if (spec.hangs_on_entry && spec.rsp_line.line == 0) return lines;
  lines.push_back({"rsp", OffsetOf(spec, frame, {kRsp, spec.slots_above_size}) - frame.size,
                   count_down_to(Slot::Area::kFrame)});
  std::ranges::stable_sort(lines, {}, &Origin::slots_above);
  return lines;
}

Origin OriginOf(const Spec& spec, const Frame& frame, uint32_t slot) {
  const uint32_t anchor = spec.slots[slot].anchor;
  if (anchor == kNoIndex) return {spec.frame_origin()};
  return {spec.slots[anchor].name, frame.slots[anchor].offset, anchor + 1};
}

std::vector<Origin> OriginsOf(const Spec& spec, const Frame& frame, uint32_t slot) {
  std::vector<Origin> origins = {OriginOf(spec, frame, slot)};
  if (!spec.hangs_on_entry) return origins;
  for (Origin& line : LinesOf(spec, frame)) {
    if (line.name != spec.frame_origin() &&
        spec.AnchorBelow(line.slots_above) == spec.slots[slot].anchor)
      origins.push_back(std::move(line));
  }
  return origins;
}

int64_t ComparableOffset(const Spec& spec, const Frame& frame, uint32_t slot) {
  return frame.slots[slot].offset - OriginOf(spec, frame, slot).offset + OriginInStack(spec);
}

std::optional<int64_t> ContextOffset(const Spec& spec, const Frame& frame, uint32_t slot) {
  const View* const view = spec.frame_view();
  if (view == nullptr || spec.slots[view->base].anchor != spec.slots[slot].anchor)
    return std::nullopt;
  return frame.slots[view->base].offset;
}

void LayOutFrame(Evaluator& evaluator, Frame& frame) {
  const std::vector<Slot>& slots = evaluator.spec().slots;
  frame.slots.clear();
  for (const Slot& slot : slots) frame.slots.push_back(Measure(evaluator, slot));
  Stack(evaluator, frame);

  const size_t pad = std::ranges::find_if(slots, &Slot::is_pad) - slots.begin();
  if (pad == slots.size() || !frame.slots[pad].present) return;
  evaluator.span = &slots[pad].span;
  const int64_t multiple = evaluator.Number(slots[pad].pad_to);
  if (multiple < 1 || multiple > 4096)
    evaluator.Fail(Check::kEvaluation, fmt::format("cannot pad to a multiple of {}", multiple));
  frame.slots[pad].size =
      ((evaluator.Number(slots[pad].pad_plus) % multiple - frame.size) % multiple + multiple) %
      multiple;
  frame.slots[pad].present = frame.slots[pad].size > 0;
  if (frame.slots[pad].present) Stack(evaluator, frame);
}

}  // namespace trampc
