// Is it known where a pointer points, if it is no known address in the stack?
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/memory.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

constexpr uint64_t kPage = 4096;

// Page zero is never mapped, and not even five levels of paging reach past 57 bits.
bool CanBeMapped(uint64_t address) {
  return address >= kPage && (address >> 56 == 0 || address >> 56 == 0xff);
}

void CheckAddress(Run& run, const Place& place, Address address, Access access) {
  if (place.segment != Segment::kNone && address.symbol != 0) return;
  const bool is_stored_to = place.segment == Segment::kNone && access == Access::kStore;
  const auto is_own = [&](int64_t byte) {
    return OffsetInCode(run.program, address.Plus(byte)).value_or(UINT32_MAX) <
           run.program.bytes.size();
  };
  if (is_stored_to && (is_own(0) || is_own(place.width - 1))) {
    run.Fail(Check::kBounds, "this stores into the trampoline's own code");
    return;
  }
  if (is_stored_to && run.annotations.IsCode(address)) {
    run.Fail(Check::kBounds, [] {
      return Explanation{.message = "this stores into a routine's code", .is_only_possible = true};
    });
    return;
  }
  if (address.symbol == Address::kOwnCode && !(is_own(0) && is_own(place.width - 1)))
    return run.Doubt("nothing says what lies at this distance from the code");
  const auto number = static_cast<uint64_t>(address.number);
  const bool is_written_out = place.reg == kNoRegister && place.index == kNoRegister;
  if (address.symbol != 0 ||
      (is_written_out && (place.segment != Segment::kNone || CanBeMapped(number))) ||
      run.annotations.IsGivenAddress(number))
    return;
  if (place.segment == Segment::kNone && !CanBeMapped(number)) {
    run.Fail(Check::kTrap, [&] {
      return Explanation{fmt::format("{} is at {:#x}, where there is no memory",
                                     DescribePlace(run, place), number)};
    });
    return;
  }
  run.Doubt([&] {
    return fmt::format("{} was taken to be memory outside the stack", DescribePlace(run, place));
  });
}

bool CarriesArgument(const Contract& contract, Register id) {
  return std::ranges::find(contract.arguments, id, &WordPlace::reg) != contract.arguments.end() ||
         std::ranges::find(contract.passes, id, &SizedRegister::id) != contract.passes.end();
}

// Was it handed to the code, or loaded from outside? Then nothing says that it points at the frame.
bool CameFromOutside(const Run& run, const Word& pointer) {
  const std::optional<Sum> sum = run.sums.Split(pointer);
  if (sum && sum->base.tag() == Tag::kEntry)
    return CarriesArgument(run.contract, static_cast<Register>(sum->base.name() / 8));
  return (sum ? Word::Named(sum->base) : pointer).taint() == Byte(Tag::kForeign);
}

}  // namespace

void CheckPointer(Run& run, const Place& place, const Word& pointer, Access access) {
  if (pointer.has(Tag::kReported)) return;
  if (!place.is_in_got || access == Access::kStore)
    run.observer.NoteOutside(place.segment, pointer, place.width, access == Access::kStore);
  if (const std::optional<Address> address = run.sums.AddressIn(pointer))
    return CheckAddress(run, place, *address, access);
  const std::optional<Sum> sum = run.sums.Split(pointer);
  const auto is_its_base = [&](Register id) { return sum->base == EntryWord(id).front(); };
  if (sum && place.segment == Segment::kNone &&
      std::ranges::any_of(run.contract.pointers, is_its_base))
    return;

  if (access == Access::kLoad) {
    return run.Doubt([&] {
      return fmt::format("it is not known where {} points, or what this loads from there",
                         DescribePlace(run, place));
    });
  }
  if (CameFromOutside(run, pointer)) {
    return run.Doubt([&] {
      return fmt::format("it is not known where {} points; this store was taken to miss the stack",
                         DescribePlace(run, place));
    });
  }
  run.Fail(Check::kBounds, [&] {
    return Explanation{
        .message = fmt::format("this stores to {}, which may be anywhere: its address is {}",
                               DescribePlace(run, place), Describe(run, pointer)),
        .is_only_possible = true};
  });
}

}  // namespace trampc::machine
