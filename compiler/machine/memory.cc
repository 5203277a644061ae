#include "compiler/machine/memory.h"

#include <algorithm>

#include "compiler/machine/frame.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

Word ComputeAddress(Sums& sums, const Place& place, const auto& read_register) {
  Word address = sums.Make(place.address());
  if (place.reg != kNoRegister) address = sums.Add(read_register(place.reg), address);
  if (place.index != kNoRegister) {
    Word index = read_register(place.index);
    if (place.scale != 1) {
      const Bits bits = index.bits();
      index = Word::Computed({bits.value * place.scale, bits.unknown * place.scale}, index);
    }
    address = sums.Add(address, index);
  }
  return place.is_short_address ? address.Low(4) : address;
}

Word PeekAddress(Run& run, const Place& place) {
  if (place.slot != SlotId::kNone && run.contract.hangs_on_entry) return Word::Reported();
  return ComputeAddress(run.sums, place, [&](Register id) { return run.state().General(id); });
}

// The usual case, found without making a word.
inline std::optional<int64_t> PlainStackOffset(const Run& run, const Place& place) {
  if (!IsGeneral(place.reg) || place.index != kNoRegister || place.symbol != 0 ||
      place.segment != Segment::kNone || place.is_short_address)
    return std::nullopt;
  const State& state = run.state();
  const std::optional<int64_t> base = place.reg == kRsp ? state.shape.rsp
                                      : place.slot != SlotId::kNone && run.contract.hangs_on_entry
                                          ? OriginOf(run.contract, state, place.slot)
                                          : state.generals[place.reg].stack_offset();
  if (!base) return std::nullopt;
  return *base + std::clamp<int64_t>(place.number, INT32_MIN, INT32_MAX);
}

// Calls `visit` with each shared byte that lies among the `count` at `pointer`, and its index
// there.
bool ForEachSharedByte(Run& run, Segment segment, const Word& pointer, size_t count,
                       const auto& visit) {
  const std::optional<Sum> at =
      run.contract.shares.empty() ? std::nullopt : run.sums.Split(pointer);
  bool is_shared = false;
  for (size_t i = 0; at && i < run.contract.shares.size(); ++i) {
    const Place& share = run.contract.shares[i];
    const std::optional<Sum> start =
        run.sums.Split(ComputeAddress(run.sums, share, [](Register id) { return EntryWord(id); }));
    if (!start || start->base != at->base || share.segment != segment) continue;
    for (size_t part = 0; part < std::min<size_t>(share.width, 8); ++part) {
      const uint64_t index = static_cast<uint64_t>(start->number) + part - at->number;
      if (index >= count) continue;
      visit(run.state().shares[i][part], index);
      is_shared = true;
    }
  }
  return is_shared;
}

// Returns whether it is memory that the contract names.
bool ReadOutside(Run& run, const Place& place, const Word& pointer, std::span<Byte> bytes) {
  // What a lost pointer finds may itself be an address in the stack.
  const Byte taint = pointer.taint();
  std::ranges::fill(bytes, taint == Byte::Opaque() ? Byte(Tag::kForeign) : taint);
  if (run.observer.visits_instructions) run.observer.NameLoaded(place.segment, pointer, bytes);
  if (place.is_in_got && place.number == 0 && bytes.size() <= 8)
    std::copy_n(Word::Named(Tag::kSymbol, place.symbol).begin(), bytes.size(), bytes.begin());
  if (place.is_in_got) return false;
  const bool is_in_regions = ReadRegions(run, place.segment, pointer, bytes);
  return ForEachSharedByte(run, place.segment, pointer, bytes.size(),
                           [&](const Byte& shared, size_t index) { bytes[index] = shared; }) ||
         is_in_regions;
}

void ReadStack(const Stack& stack, int64_t offset, std::span<Byte> bytes) {
  if (offset % 8 != 0 || bytes.size() != 8) return stack.Read(offset, bytes);
  const Word word = stack.WordAt(offset);
  std::memcpy(bytes.data(), word.data(), sizeof word);
}

}  // namespace

std::optional<uint32_t> OffsetInCode(const Program& program, Address address) {
  const uint64_t offset = static_cast<uint64_t>(address.number) - program.origin.number;
  if (address.symbol != program.origin.symbol || offset > program.bytes.size()) return std::nullopt;
  return offset;
}

Word AddressOf(Run& run, const Place& place) {
  if (const std::optional<int64_t> offset = PlainStackOffset(run, place))
    return Word::Stack(*offset);
  if (!CheckSlotHasBase(run, place)) return Word::Reported();
  const uint16_t width = place.is_short_address ? 4 : 8;
  return ComputeAddress(run.sums, place,
                        [&](Register id) { return Load(run, RegisterPlace(id, width)); });
}

std::optional<int64_t> StackOffsetOf(Run& run, const Place& place) {
  if (const std::optional<int64_t> offset = PlainStackOffset(run, place)) return offset;
  return place.segment == Segment::kNone ? PeekAddress(run, place).stack_offset() : std::nullopt;
}

void PeekMemory(Run& run, const Place& place, std::span<Byte> bytes) {
  if (const std::optional<int64_t> offset = StackOffsetOf(run, place)) {
    if (*offset < Word::kStackReach) return ReadStack(run.state().stack, *offset, bytes);
  }
  ReadOutside(run, place, PeekAddress(run, place), bytes);
}

void PeekThrough(Run& run, const Word& pointer, std::span<Byte> bytes) {
  const std::optional<int64_t> offset = pointer.stack_offset();
  if (!offset) return void(ReadOutside(run, {}, pointer, bytes));
  std::ranges::fill(bytes, Byte());
  if (*offset >= run.state().shape.rsp) run.state().stack.Read(*offset, bytes);
}

void ReadMemory(Run& run, const Place& place, std::span<Byte> bytes) {
  const std::optional<int64_t> offset = StackOffsetOf(run, place);
  if (!CheckSlotBounds(run, place, Access::kLoad) ||
      (offset && !CheckStackLoad(run, place, *offset)))
    return std::fill(bytes.begin(), bytes.end(), Byte(Tag::kReported));
  if (offset) return ReadStack(run.state().stack, *offset, bytes);
  const Word pointer = AddressOf(run, place);
  if (!ReadOutside(run, place, pointer, bytes) && !ReportMisuseOfRegion(run, place, pointer, false))
    CheckPointer(run, place, pointer, Access::kLoad);
}

void WriteMemory(Run& run, const Place& place, std::span<const Byte> bytes) {
  if (!CheckSlotBounds(run, place, Access::kStore)) return;
  const std::optional<int64_t> offset = StackOffsetOf(run, place);
  if (!offset) {
    const Word pointer = AddressOf(run, place);
    const bool is_misused = ReportMisuseOfRegion(run, place, pointer, true);
    const bool is_in_regions = WriteRegions(run, place.segment, pointer, bytes);
    if (!ForEachSharedByte(run, place.segment, pointer, bytes.size(),
                           [&](Byte& shared, size_t index) { shared = bytes[index]; }) &&
        !is_misused && !is_in_regions)
      CheckPointer(run, place, pointer, Access::kStore);
    return;
  }
  if (!CheckStackStore(run, place, *offset, bytes)) return;
  Stack& stack = run.state().stack;
  if (*offset % 8 == 0 && bytes.size() == 8) {
    std::memcpy(stack.EditWord(*offset).data(), bytes.data(), sizeof(Word));
  } else {
    stack.Write(*offset, bytes);
  }
  if (run.observer.visits_instructions) run.observer.NoteStore(*offset, run.state());
}

}  // namespace trampc::machine
