// May the code touch these bytes of the stack?
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/limits.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

Explanation ExplainSlotBounds(const Run& run, const Place& place, Access access) {
  const Slot& slot = run.contract.slot(place.slot);
  const std::string what =
      fmt::format("this {} {}", access == Access::kStore ? "stores to" : "loads from",
                  DescribePlace(run, place));
  const bool begins_inside = place.number >= slot.offset && place.number < slot.end();
  Explanation explanation{
      slot.is_callers ? what + ", which is the caller's"
      : !slot.is_present
          ? what + ", which is absent"
          : fmt::format("{}{}, but `{}` has {} bytes", what,
                        begins_inside ? fmt::format(" for {} bytes", place.width) : "", slot.name,
                        slot.size)};
  NoteSlot(run, place.slot, slot.is_present ? "meant" : "meant, but absent", explanation);
  const SlotId victim = SlotAt(
      run.contract, place.number < slot.offset ? place.number : std::max(place.number, slot.end()));
  if (victim != SlotId::kNone && victim != place.slot) {
    explanation.message += fmt::format("; it hits `{}`", run.contract.slot(victim).name);
    explanation.remarks[static_cast<uint32_t>(victim)] = "hit";
  }
  return explanation;
}

bool CheckAboveRsp(Run& run, const Place& place, int64_t offset) {
  const int64_t red_zone = run.contract.red_zone;
  if (offset >= run.state().shape.rsp - red_zone) return true;
  return run.Fail(Check::kStackPointer, [&] {
    return Explanation{fmt::format(
        "{} lies below {} here, where any interrupt may overwrite it", DescribePlace(run, place),
        red_zone == 0 ? "rsp" : fmt::format("the red zone of {} bytes", red_zone))};
  });
}

// `offset` is not negative.
std::string DescribeCallersByte(const Contract& contract, int64_t offset) {
  const int64_t word = (offset - contract.return_bytes()) >> 3;
  if (word == -1) return "the return address into the caller";
  if (word < 0) return "the return address into the function";
  return word < contract.passed_stack_words() ? fmt::format("the caller's stack argument {}", word)
                                              : "the caller's own frame";
}

bool IsFollowed(int64_t offset, const Place& place) {
  return offset >= -8 * Stack::kMostWords && offset + place.width <= 8 * Stack::kMostWords;
}

}  // namespace

bool CheckSlotHasBase(Run& run, const Place& place) {
  if (place.slot == SlotId::kNone) return true;
  const Word base = run.state().General(place.reg);
  if (base.stack_offset()) return true;
  if (base.has(Tag::kReported)) return false;
  return run.Fail(Check::kStackPointer, [&] {
    return Explanation{.message = fmt::format("{} is reached through {}, which holds {}",
                                              DescribePlace(run, place), RegisterName(place.reg),
                                              Describe(run, base)),
                       .lacks_base = true};
  });
}

// The caller's area is described, not owned: what is read there is judged by what it really holds.
bool CheckSlotBounds(Run& run, const Place& place, Access access) {
  if (place.slot == SlotId::kNone) return true;
  const Slot& slot = run.contract.slot(place.slot);
  const bool is_inside = place.number >= slot.offset && place.number <= slot.end() - place.width;
  if (slot.is_callers ? access == Access::kLoad : is_inside) return true;
  return run.Fail(Check::kBounds, [&] { return ExplainSlotBounds(run, place, access); });
}

bool CheckStackLoad(Run& run, const Place& place, int64_t offset) {
  const Contract& contract = run.contract;
  const int64_t end =
      contract.return_bytes() + 8 * (contract.passed_stack_words() + kWordsPastArguments);
  if (offset + place.width <= end) return CheckAboveRsp(run, place, offset);
  return run.Fail(Check::kBounds, [&] {
    return Explanation{fmt::format("{} lies in the caller's own frame, past its arguments",
                                   DescribePlace(run, place))};
  }) && IsFollowed(offset, place);
}

bool CheckStackStore(Run& run, const Place& place, int64_t offset, std::span<const Byte> bytes) {
  const State& state = run.state();
  CheckAboveRsp(run, place, offset);
  if (offset < 0 && !IsFollowed(offset, place)) {
    run.Doubt("the stack is not followed this deep");
    return false;
  }
  // What rsp has risen past is the code's to use, and to write back what is there changes nothing.
  for (int64_t at = std::max(offset, state.released); at < offset + place.width; ++at) {
    const Byte byte = bytes[at - offset];
    if (IsFollowed(offset, place) && byte.has_identity() &&
        byte == state.stack.WordAt(at & -8)[at & 7])
      continue;
    return run.Fail(Check::kBounds, [&] {
      return Explanation{fmt::format("this stores {}to {}, and so overwrites {}",
                                     at != offset ? fmt::format("{} bytes ", place.width) : "",
                                     DescribePlace(run, place),
                                     DescribeCallersByte(run.contract, at))};
    }) && IsFollowed(offset, place);
  }
  return true;
}

}  // namespace trampc::machine
