#include "compiler/machine/operands.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/memory.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

// Keeps a pretended rsp clear of the frame, and of its red zone.
constexpr int64_t kDriftGap = 512;

void ReadRegister(const State& state, const Place& place, std::span<Byte> bytes) {
  if (IsGeneral(place.reg)) {
    std::copy_n(state.General(place.reg).begin() + place.is_high, bytes.size(), bytes.begin());
  } else if (IsVector(place.reg) && bytes.size() <= 8) {
    std::copy_n(state.vectors.Lane(place.reg, 0).begin(), bytes.size(), bytes.begin());
  } else {
    std::copy_n(state.Get(place.reg).begin(), bytes.size(), bytes.begin());
  }
}

// The address in the stack that a register holds once `low` has replaced its first 1 or 2 bytes, if
// that changes only bits that the residue of rsp makes known.
std::optional<Word> EditedStackAddress(const State& state, const Place& place, const Word& low) {
  const std::optional<int64_t> old = state.General(place.reg).stack_offset();
  if (!old || place.width > 2 || place.is_high) return std::nullopt;
  const int64_t span = int64_t{1} << 8 * place.width;
  const int64_t block = std::min(state.shape.modulus, span);
  const int64_t start = *old - ((*old + state.shape.residue) & (block - 1));
  std::optional<int64_t> edited = StackOffsetBehind(low, place.width);
  if (const auto number = low.constant(); number && block == span) edited = start + *number;
  if (!edited || *edited < start || *edited >= start + block) return std::nullopt;
  return Word::Stack(*edited);
}

void StoreGeneral(Run& run, const Place& place, const Word& word) {
  if (place.width == 8)
    return place.reg == kRsp ? SetRsp(run, word) : run.state().SetGeneral(place.reg, word);
  if (const auto address = EditedStackAddress(run.state(), place, word.Low(place.width)))
    return StoreGeneral(run, RegisterPlace(place.reg), *address);
  Word whole = place.width == 4 ? Word::Constant(0) : run.state().General(place.reg);
  std::copy_n(word.begin(), place.width, whole.begin() + place.is_high);
  StoreGeneral(run, RegisterPlace(place.reg), whole);
}

void PutRspAt(Run& run, int64_t offset) {
  State& state = run.state();
  Shape& shape = state.shape;
  run.Charge(std::min(std::abs(offset - shape.rsp) / 8, Stack::kMostWords));
  // A signal or an interrupt may overwrite what rsp has left behind.
  if (offset > shape.rsp)
    state.stack.Drop(shape.rsp - run.contract.red_zone, offset - run.contract.red_zone);
  shape.rsp = offset;
  if (shape.adrift_below && offset >= *shape.adrift_below) shape.adrift_below.reset();
  state.released = std::max(state.released, offset);
  if (offset > run.contract.return_bytes() && !state.overshoot) state.overshoot = run.line;
}

}  // namespace

void LoadBytes(Run& run, const Place& place, std::span<Byte> bytes) {
  if (place.is_register()) {
    ReadRegister(run.state(), place, bytes);
  } else {
    ReadMemory(run, Resized(place, bytes.size()), bytes);
  }
  CheckWritten(run, place, bytes);
}

void StoreBytes(Run& run, const Place& place, std::span<const Byte> bytes) {
  if (place.is_memory()) return WriteMemory(run, Resized(place, bytes.size()), bytes);
  if (IsGeneral(place.reg)) {
    Word word = Word::Constant(0);
    std::ranges::copy(bytes, word.begin());
    return StoreGeneral(run, place, word);
  }
  std::ranges::copy(bytes, run.state().vectors.Edit(place.reg).begin());
}

Word Load(Run& run, const Place& place) {
  if (!place.is_register() && !place.is_memory())
    return run.sums.Make(place.address()).Low(place.width);
  if (place.is_register() && place.width == 8 && IsGeneral(place.reg)) {
    Word word = run.state().General(place.reg);
    CheckWritten(run, place, word);
    return word;
  }
  Word word = Word::Constant(0);
  LoadBytes(run, place, std::span(word).first(place.width));
  return word;
}

void Store(Run& run, const Place& place, const Word& word) {
  if (place.is_register() && IsGeneral(place.reg)) return StoreGeneral(run, place, word);
  StoreBytes(run, place, std::span(word).first(place.width));
}

Word Peek(Run& run, const Place& place) {
  Word word = Word::Constant(0);
  PeekBytes(run, place, std::span(word).first(std::min<size_t>(place.width, 8)));
  return word;
}

void PeekBytes(Run& run, const Place& place, std::span<Byte> bytes) {
  place.is_register() ? ReadRegister(run.state(), place, bytes) : PeekMemory(run, place, bytes);
}

void SetRsp(Run& run, const Word& address) {
  if (const std::optional<int64_t> offset = address.stack_offset()) return PutRspAt(run, *offset);
  if (const std::optional<int64_t> offset = OffsetOnOtherStack(run.sums, address)) {
    SwitchStack(run);
    return PutRspAt(run, *offset);
  }
  if (!address.has(Tag::kReported)) {
    run.Fail(Check::kStackPointer, [&] {
      return Explanation{.message = fmt::format("this sets rsp to {}", Describe(run, address)),
                         .is_only_possible = address.has(Tag::kLost)};
    });
    run.Doubt("rsp is not known after this, so it was taken to lie below the frame");
  }
  State& state = run.state();
  const int64_t lowest = std::min(state.stack.lowest(), state.shape.rsp) - run.contract.red_zone;
  state.shape.adrift_below = state.shape.adrift_below.value_or(lowest);
  state.shape.rsp = (lowest - kDriftGap) & -kDriftGap;
}

void MoveRsp(Run& run, int64_t bytes) {
  const int64_t offset = run.state().shape.rsp + bytes;
  if (offset < -Word::kStackReach || offset >= Word::kStackReach)
    return SetRsp(run, Word::Stack(offset));
  PutRspAt(run, offset);
}

void Push(Run& run, const Word& word, uint16_t width) {
  MoveRsp(run, -width);
  Store(run, MemoryPlace(kRsp, 0, width), word);
}

Word Pop(Run& run, uint16_t width) {
  const Word word = Load(run, MemoryPlace(kRsp, 0, width));
  MoveRsp(run, width);
  return word;
}

}  // namespace trampc::machine
