// May the code touch these bytes of the stack?
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/frame.h"
#include "compiler/machine/limits.h"
#include "compiler/machine/memory.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

Explanation ExplainSlotBounds(const Run& run, const Place& place, Access access) {
  const Slot& slot = run.contract.slot(place.slot);
  const std::string what =
      fmt::format("this {} {}", access == Access::kStore ? "stores to" : "loads from",
                  DescribePlace(run, place));
  const int64_t size = SizeOf(run.contract, run.state(), place.slot);
  const bool begins_inside = place.number >= slot.offset && place.number < slot.offset + size;
  Explanation explanation{
      slot.is_callers && !run.contract.hangs_on_entry ? what + ", which is the caller's"
      : !slot.is_present
          ? what + ", which is absent"
          : fmt::format("{}{}, but `{}` has {} bytes", what,
                        begins_inside ? fmt::format(" for {} bytes", place.width) : "", slot.name,
                        size)};
  NoteSlot(run, place.slot, slot.is_present ? "meant" : "meant, but absent", explanation);
  const SlotId victim =
      SlotAt(run.contract, place.slot,
             place.number < slot.offset ? place.number : std::max(place.number, slot.end()));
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
  if (word == -1 && contract.has_return_address) return "the return address into the caller";
  if (word < 0) return "the return address into the function";
  return word < contract.passed_stack_words() ? fmt::format("the caller's stack argument {}", word)
                                              : "the caller's own frame";
}

// How far above the entry rsp the code has any business.
int64_t EndOfCallersPart(const Contract& contract) {
  const int64_t words = std::max(contract.passed_stack_words(), contract.convention->home_words);
  int64_t end = contract.return_bytes() + 8 * (words + kWordsPastArguments);
  for (size_t i = 0; contract.hangs_on_entry && i < contract.slots.size(); ++i)
    end = std::max(end, std::min(contract.slots[i].end(), 8 * Stack::kMostWords));
  return end;
}

bool IsFollowed(int64_t offset, const Place& place) {
  return offset >= -8 * Stack::kMostWords && offset + place.width <= 8 * Stack::kMostWords;
}

}  // namespace

bool MayWrite(Run& run, int64_t offset) {
  const int64_t above_return = offset - run.contract.return_bytes();
  if (above_return >= 0 && above_return < 8 * int64_t{run.contract.convention->home_words})
    return true;
  std::swap(run.path.state, run.workspace.at_entry);
  const bool is_given = std::ranges::any_of(run.claims.on_entry, [&](const Claim& claim) {
    const std::optional<int64_t> start =
        claim.kind == Claim::Kind::kWrites ? StackOffsetOf(run, claim.place) : std::nullopt;
    return start && offset >= *start && offset < *start + claim.place.width;
  });
  std::swap(run.path.state, run.workspace.at_entry);
  return is_given;
}

bool CheckSlotHasBase(Run& run, const Place& place) {
  if (place.slot == SlotId::kNone) return true;
  if (OriginOf(run.contract, run.state(), place.slot)) return true;
  if (run.contract.hangs_on_entry) {
    if (run.state().shape.adrift_below) return false;
    run.Fail(Check::kStackPointer, [&] {
      return Explanation{fmt::format("by now, no `holds` in the code has said where {} lies",
                                     DescribePlace(run, place))};
    });
    return false;
  }
  const Word base = run.state().General(place.reg);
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
  const int64_t end = slot.offset + SizeOf(run.contract, run.state(), place.slot);
  const bool is_inside = place.number >= slot.offset && place.number <= end - place.width;
  // In a frame that hangs on the entry rsp, CheckStackStore knows which of it may be written.
  if (slot.is_callers && !run.contract.hangs_on_entry ? access == Access::kLoad : is_inside)
    return true;
  return run.Fail(Check::kBounds, [&] { return ExplainSlotBounds(run, place, access); });
}

bool CheckStackLoad(Run& run, const Place& place, int64_t offset) {
  if (IsPretended(run, offset) && !IsPretended(run, offset + place.width - 1)) return false;
  if (offset + place.width <= 0 || offset + place.width <= EndOfCallersPart(run.contract))
    return CheckAboveRsp(run, place, offset);
  return run.Fail(Check::kBounds, [&] {
    return Explanation{fmt::format("{} lies in the caller's own frame, past its arguments",
                                   DescribePlace(run, place))};
  }) && IsFollowed(offset, place);
}

bool CheckStackStore(Run& run, const Place& place, int64_t offset, std::span<const Byte> bytes) {
  if (IsPretended(run, offset) && !IsPretended(run, offset + place.width - 1)) return false;
  const State& state = run.state();
  CheckAboveRsp(run, place, offset);
  if (offset < 0 && !IsFollowed(offset, place)) {
    run.Doubt("the stack is not followed this deep");
    return false;
  }
  // What rsp has risen past is the code's to use. To write back what is there changes nothing, and
  // a word that a callee has edited may go back to where it came from.
  for (int64_t at = std::max(offset, state.released); at < offset + place.width; ++at) {
    const Byte byte = bytes[at - offset];
    const auto is_in = [&](const State& one) {
      return byte.has_identity() && byte == one.stack.WordAt(at & -8)[at & 7];
    };
    if (IsFollowed(offset, place) && (is_in(state) || is_in(run.at_entry()) || MayWrite(run, at)))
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

void StoreForCallee(Run& run, int64_t offset, std::span<const Byte> bytes, std::string_view what) {
  State& state = run.state();
  const int64_t end = offset + std::ssize(bytes);
  for (int64_t at = std::max(offset, state.released); at < end; ++at) {
    if (MayWrite(run, at)) continue;
    const bool is_waived = run.Fail(Check::kBounds, [&] {
      return Explanation{fmt::format("the callee may overwrite {}, and with that {}", what,
                                     DescribeCallersByte(run.contract, at))};
    });
    if (!is_waived) return;
    break;
  }
  if (offset >= state.shape.rsp && end <= 8 * Stack::kMostWords) state.stack.Write(offset, bytes);
}

}  // namespace trampc::machine
