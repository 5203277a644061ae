#include "compiler/audit/lift/frame_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "compiler/isa/conventions.h"

namespace trampc::audit {
namespace {

constexpr int64_t kWord = 8;

int64_t RoundDown(int64_t offset) { return offset & -kWord; }
int64_t RoundUp(int64_t offset) { return RoundDown(offset + kWord - 1); }

// Where a part's fixed slots end: past the caller's last word, or at the start of its dynamic slot.
int64_t TopOf(const std::vector<Touch>& touches, bool is_entry) {
  int64_t top = 0;
  for (const Touch& touch : touches) {
    if (!is_entry && touch.kind == Touch::Kind::kOpenArea && touch.place.offset >= 0)
      return RoundDown(touch.place.offset);
    if (is_entry || touch.size > 0)
      top = std::max(top, RoundUp(touch.place.offset + std::max<int64_t>(touch.size, 1)));
  }
  return top;
}

// Accesses that overlap share a slot. An address starts one, unless it falls in another.
std::vector<PlannedSlot> GatherSlots(const std::vector<Touch>& touches, int64_t top,
                                     bool is_entry) {
  std::vector<PlannedSlot> slots;
  bool is_open = false;  // The last slot reaches up to the next.
  const auto close = [&](int64_t next) {
    if (is_open) slots.back().size = next - slots.back().offset;
  };
  for (const Touch& touch : touches) {
    int64_t begin = touch.place.offset;
    int64_t end = begin + std::max<int64_t>(touch.size, 1);
    if (begin >= top) break;
    // The caller's slots are whole words.
    const bool is_callers = is_entry && begin >= 0;
    if (is_callers) begin = RoundDown(begin), end = RoundUp(end);
    if (slots.empty() || begin >= slots.back().end()) {
      close(is_entry && !slots.empty() && slots.back().offset < 0 ? std::min<int64_t>(begin, 0)
                                                                  : begin);
      slots.push_back({begin});
      is_open = touch.size == 0 && !is_callers;
    }
    PlannedSlot& slot = slots.back();
    // Nothing may lie across the entry line or into the dynamic slot.
    slot.size =
        std::max(slot.end(), std::min(end, is_entry && !is_callers ? 0 : top)) - slot.offset;
    slot.is_used |= touch.kind != Touch::Kind::kMark;
    if (slot.name.empty() && touch.place.offset == slot.offset) slot.name = touch.name;
    is_open |= touch.kind == Touch::Kind::kOpenArea;
  }
  if (!slots.empty()) close(is_entry && slots.back().offset < 0 ? 0 : top);
  return slots;
}

std::vector<PlannedSlot> FillGaps(const std::vector<PlannedSlot>& slots, int64_t bottom,
                                  int64_t top) {
  std::vector<PlannedSlot> filled;
  const auto fill_to = [&](int64_t end) {
    for (const int64_t stop : {std::min<int64_t>(end, 0), end}) {
      if (bottom < stop) filled.push_back({bottom, stop - bottom});
      bottom = std::max(bottom, stop);
    }
  };
  for (const PlannedSlot& slot : slots) {
    fill_to(slot.offset);
    bottom = filled.emplace_back(slot).end();
  }
  fill_to(top);
  return filled;
}

// The slot that holds the offset, or the end.
auto FindSlot(auto& slots, int64_t offset) {
  const auto after = std::ranges::upper_bound(slots, offset, {}, &PlannedSlot::offset);
  const bool holds = after != slots.begin() && (after[-1].is_dynamic || offset < after[-1].end());
  return holds ? after - 1 : slots.end();
}

// `touches` are in order of place, the widest first.
std::vector<PlannedSlot> PlanPart(const std::vector<Touch>& touches, const StackPart& part,
                                  bool is_entry) {
  const int64_t top = TopOf(touches, is_entry);
  std::vector<PlannedSlot> slots = FillGaps(GatherSlots(touches, top, is_entry), part.lowest, top);
  if (!is_entry)
    slots.push_back(
        {.offset = top, .is_dynamic = true, .name = part.is_switch ? "other_stack" : "gap"});
  for (PlannedSlot& slot : slots) slot.element = std::gcd(kWord, std::gcd(slot.offset, slot.size));
  for (const Touch& touch : touches) {
    PlannedSlot& slot = *FindSlot(slots, touch.place.offset);
    slot.element = std::gcd(slot.element, touch.place.offset);
    if (slot.is_dynamic && touch.kind == Touch::Kind::kOpenArea) slot.name = touch.name;
    slot.is_used |= slot.is_dynamic && touch.size > 0;
  }
  if (!is_entry && !slots.back().is_used) slots.back().element = 1;
  return slots;
}

std::string NameSlot(const PlannedSlot& slot, bool is_entry, int64_t return_address, Names& names) {
  if (is_entry && slot.offset == return_address && slot.size == kWord)
    return names.Take("return_address");
  if (is_entry && slot.offset >= 0) {
    const int64_t word =
        slot.offset / kWord - (return_address >= 0 && slot.offset > return_address ? 1 : 0);
    return names.Take(fmt::format("caller_word{}_{}", slot.size > kWord ? "s" : "", word));
  }
  if (!slot.name.empty()) return names.Take(slot.name);
  return names.TakeNumbered(slot.is_used ? "local" : "unused");
}

std::string DeclareSlot(const PlannedSlot& slot) {
  const std::string count = slot.is_dynamic ? "dynamic" : std::to_string(slot.size / slot.element);
  return fmt::format("{}: u{}{}\n", slot.name, 8 * slot.element,
                     slot.is_array() ? "[" + count + "]" : "");
}

// The entry's part comes first, and the others in the order of the code.
std::vector<uint32_t> InOrder(const std::map<uint32_t, std::vector<PlannedSlot>>& parts) {
  std::vector<uint32_t> anchors = {kNoIndex};
  for (const auto& part : parts) {
    if (part.first != kNoIndex) anchors.push_back(part.first);
  }
  return anchors;
}

}  // namespace

FramePlan::FramePlan(const StackTrace& trace, Names& names) {
  if (trace.touches.empty()) return;
  std::map<uint32_t, std::vector<Touch>> touches;
  for (const Touch& touch : trace.touches) touches[touch.place.anchor].push_back(touch);
  touches[kNoIndex].push_back({{kNoIndex, trace.return_address}, Touch::Kind::kAccess, kWord});
  for (auto& [anchor, list] : touches) {
    std::ranges::stable_sort(list, {},
                             [](const Touch& it) { return std::pair(it.place.offset, -it.size); });
    const auto part = trace.parts.find(anchor);
    parts_[anchor] =
        PlanPart(list, part != trace.parts.end() ? part->second : StackPart(), anchor == kNoIndex);
  }
  for (const uint32_t anchor : InOrder(parts_)) {
    for (auto slot = parts_[anchor].rbegin(); slot != parts_[anchor].rend(); ++slot)
      slot->name = NameSlot(*slot, anchor == kNoIndex, trace.return_address, names);
  }
  ChooseLines(trace);
}

// A line pays where its register is the base though rsp would do, and costs a `via` where the
// reverse is so.
void FramePlan::ChooseLines(const StackTrace& trace) {
  struct Tally {
    int uses = 0;
    int gain = 0;
  };
  std::map<std::tuple<uint32_t, Register, int64_t>, Tally> tallies;
  for (const StackUse& use : trace.uses) {
    for (const Register id : kCalleeSavedRegisters) {
      const std::optional<FramePoint>& point = use.known.points[id];
      if (!use.operand || !point || point->anchor != use.operand->anchor) continue;
      Tally& tally = tallies[{point->anchor, id, point->offset}];
      const std::optional<FramePoint>& top = use.known.points[kRsp];
      tally.uses += use.base == id ? 1 : 0;
      tally.gain += use.base != id ? -1 : top && top->anchor == point->anchor ? 1 : 0;
    }
  }
  std::map<uint32_t, int> best;
  for (const auto& [key, tally] : tallies) {
    const auto [anchor, id, offset] = key;
    const bool is_between_slots =
        std::ranges::count(parts_[anchor], offset, &PlannedSlot::offset) > 0;
    // A register has at most one line.
    const bool has_line = std::ranges::any_of(lines_, [&key = key](const auto& line) {
      return line.first != get<0>(key) && line.second.first == get<1>(key);
    });
    if (has_line || tally.gain < 0 || tally.uses <= best[anchor] || !is_between_slots ||
        (anchor == kNoIndex && offset > 0))
      continue;
    best[anchor] = tally.uses;
    lines_[anchor] = {id, offset};
  }
}

std::string FramePlan::Declaration() const {
  if (parts_.empty()) return "";
  std::string text = "frame {\n";
  for (const uint32_t anchor : InOrder(parts_)) {
    const std::vector<PlannedSlot>& slots = parts_.at(anchor);
    const auto line = lines_.find(anchor);
    if (anchor == kNoIndex && slots.back().offset < 0) text += "--- entry ---\n";
    for (auto slot = slots.rbegin(); slot != slots.rend(); ++slot) {
      text += DeclareSlot(*slot);
      if (anchor == kNoIndex && slot->offset == 0) text += "--- entry ---\n";
      if (line != lines_.end() && line->second.second == slot->offset)
        text += fmt::format("--- {} ---\n", RegisterName(line->second.first));
    }
  }
  return text + "}\n";
}

std::optional<FramePlan::Place> FramePlan::Name(FramePoint point, int64_t width) const {
  const auto part = parts_.find(point.anchor);
  if (part == parts_.end()) return std::nullopt;
  const auto slot = FindSlot(part->second, point.offset);
  if (slot == part->second.end()) return std::nullopt;
  const int64_t within = point.offset - slot->offset;
  if (within % slot->element != 0 || (!slot->is_dynamic && within + width > slot->size))
    return std::nullopt;
  const int64_t own_width = slot->element == kWord ? 0 : slot->element;
  if (!slot->is_array()) return Place{slot->name, own_width};
  if (within == 0 && (width == 0 || width > slot->element)) return Place{slot->name};
  // No function widens a narrow element past a word.
  if (own_width != 0 && width > kWord) return std::nullopt;
  return Place{fmt::format("{}[{}]", slot->name, within / slot->element), own_width};
}

}  // namespace trampc::audit
