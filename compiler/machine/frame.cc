#include "compiler/machine/frame.h"

#include <fmt/format.h>

#include "compiler/machine/memory.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

SlotId AnchorOf(const Contract& contract, SlotId slot) {
  return slot != SlotId::kNone ? contract.slot(slot).anchor : SlotId::kNone;
}

// Of the nearest section above that has been located.
int64_t OriginAbove(const State& state, SlotId anchor) {
  int64_t origin = 0;
  for (const auto& [other, offset] : state.shape.origins) origin = other < anchor ? offset : origin;
  return origin;
}

void CheckSection(Run& run, SlotId anchor) {
  const Contract& contract = run.contract;
  const int64_t origin = *OriginOf(contract, run.state(), anchor);
  if (const int64_t size = SizeOf(contract, run.state(), anchor); size < 0) {
    run.Fail(Check::kOverlap, [&] {
      Explanation explanation{
          fmt::format("here the slots below `{}` overlap those above it by {} bytes",
                      contract.slot(anchor).name, -size)};
      NoteSlot(run, anchor, "has no room", explanation);
      return explanation;
    });
  }
  for (uint32_t i = 0; i < contract.slots.size(); ++i) {
    const Slot& slot = contract.slots[i];
    if (slot.anchor != anchor || (slot.size == 0 && SlotId{i} != anchor)) continue;
    const std::string how = Misalignment(run, origin + slot.offset, slot.alignment);
    if (how.empty()) continue;
    run.Fail(Check::kSlotAlignment, [&] {
      Explanation explanation{fmt::format("here the address of `{}` {}", slot.name, how)};
      NoteSlot(run, SlotId{i}, "misaligned", explanation);
      return explanation;
    });
  }
}

}  // namespace

std::optional<int64_t> OriginOf(const Contract& contract, const State& state, SlotId slot) {
  if (!contract.hangs_on_entry) return state.generals[kRbp].stack_offset();
  const SlotId anchor = AnchorOf(contract, slot);
  if (anchor == SlotId::kNone) return 0;
  for (const auto& [located, origin] : state.shape.origins) {
    if (located == anchor) return origin;
  }
  return std::nullopt;
}

std::optional<int64_t> PresumedOriginOf(const Contract& contract, const State& state, SlotId slot) {
  const std::optional<int64_t> origin = OriginOf(contract, state, slot);
  return origin || contract.hangs_on_entry ? origin : -8;
}

int64_t SizeOf(const Contract& contract, const State& state, SlotId slot) {
  if (AnchorOf(contract, slot) != slot) return contract.slot(slot).size;
  const int64_t above = OriginAbove(state, slot);
  return above - OriginOf(contract, state, slot).value_or(above);
}

SlotId SlotAt(const Contract& contract, SlotId neighbour, int64_t offset) {
  const SlotId anchor = AnchorOf(contract, neighbour);
  for (uint32_t i = 0; i < contract.slots.size(); ++i) {
    const Slot& slot = contract.slots[i];
    if (slot.anchor == anchor && offset >= slot.offset && offset < slot.end()) return SlotId{i};
  }
  return SlotId::kNone;
}

std::optional<std::pair<SlotId, int64_t>> SlotInStack(const Contract& contract, const State& state,
                                                      int64_t stack_offset) {
  for (uint32_t i = 0; i < contract.slots.size(); ++i) {
    const std::optional<int64_t> origin = PresumedOriginOf(contract, state, SlotId{i});
    if (!origin) continue;
    const int64_t offset = stack_offset - *origin;
    const int64_t start = contract.slots[i].offset;
    if (offset >= start && offset < start + SizeOf(contract, state, SlotId{i}))
      return std::pair(SlotId{i}, offset);
  }
  return std::nullopt;
}

bool IsPretended(const Run& run, int64_t offset) {
  return run.contract.hangs_on_entry && offset < run.state().shape.adrift_below.value_or(offset);
}

void MoveIntoFrame(Run& run, Place& place, SlotId slot) {
  const std::optional<int64_t> offset = StackOffsetOf(run, place);
  const std::optional<int64_t> origin = OriginOf(run.contract, run.state(), slot);
  if (offset && IsPretended(run, *offset)) return;
  if (offset && origin) {
    // `pop` works out its address once rsp has risen.
    const bool has_risen =
        place.reg == kRsp && run.now.row != nullptr && run.row().operation == isa::Operation::kPop;
    place.number = *offset - *origin + (has_risen ? place.width : 0);
    place.reg = kRbp;
    place.slot = slot;
    return;
  }
  const Word base = run.state().General(place.reg);
  if (base.has(Tag::kReported) || run.state().shape.adrift_below) return;
  run.Fail(Check::kStackPointer, [&] {
    return Explanation{.message = fmt::format("`{}` is reached through {}, which holds {}",
                                              run.contract.slot(slot).name, RegisterName(place.reg),
                                              Describe(run, base))};
  });
}

void Locate(Run& run, const Pause& pause) {
  State& state = run.state();
  run.line = pause.line;
  const Word found = state.General(pause.reg);
  const std::optional<int64_t> offset = found.stack_offset();
  const SlotId anchor = AnchorOf(run.contract, pause.slot);
  if (offset && IsPretended(run, *offset)) return;
  if (offset && anchor != SlotId::kNone) {
    auto& origins = state.shape.origins;
    std::erase_if(origins, [&](const auto& located) { return located.first >= anchor; });
    origins.emplace_back(anchor, *offset - pause.number);
    return CheckSection(run, anchor);
  }
  if (offset == pause.number || found.has(Tag::kReported) || state.shape.adrift_below) return;
  run.Fail(Check::kStackPointer, [&] {
    return Explanation{fmt::format(
        "here {} should hold the address of `{}`, but holds {}", RegisterName(pause.reg),
        run.annotations.PlaceName(pause.slot, pause.number, 0), Describe(run, found))};
  });
}

}  // namespace trampc::machine
