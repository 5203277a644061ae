// Shifts and rotations. By a multiple of 8, they move bytes with their names.
#include <stdexcept>

#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/operands.h"

namespace trampc::machine {
namespace {

bool Rotates(Shift shift) { return shift == Shift::kRoundLeft || shift == Shift::kRoundRight; }

// Of `size` units, the one that lands at `to`. Nothing if that is a zero.
std::optional<int> SourceOf(Shift shift, int to, int count, int size) {
  switch (shift) {
    case Shift::kLeft: return to >= count ? std::optional(to - count) : std::nullopt;
    case Shift::kRight: return to + count < size ? std::optional(to + count) : std::nullopt;
    case Shift::kRightSigned: return std::min(to + count, size - 1);
    case Shift::kRoundLeft: return (to + size - count % size) % size;
    case Shift::kRoundRight: return (to + count) % size;
  }
  throw std::logic_error("no such shift");
}

Word Shifted(Sums& sums, Shift shift, const Word& word, int count, int width) {
  if (count % 8 == 0) {
    Word moved = Word::Constant(0);
    for (int to = 0; to < width; ++to) {
      const bool is_sign = shift == Shift::kRightSigned && to + count / 8 >= width;
      if (const std::optional<int> from = SourceOf(shift, to, count / 8, width))
        moved[to] = is_sign ? sums.SignOf(word[*from]) : word[*from];
    }
    return moved;
  }
  const Bits bits = word.bits();
  if (bits.unknown == MaskOf(width) && (shift == Shift::kRightSigned || Rotates(shift)))
    return Word::Computed(bits, word);
  Bits moved;
  for (int to = 0; to < 8 * width; ++to) {
    const std::optional<int> from = SourceOf(shift, to, count, 8 * width);
    if (!from) continue;
    moved.value |= (bits.value >> *from & 1) << to;
    moved.unknown |= (bits.unknown >> *from & 1) << to;
  }
  return Word::Computed(moved, word);
}

// The carry is the last bit to leave. The overflow flag says whether the sign has changed.
isa::FlagSet ShiftCarries(Shift shift, uint64_t before, uint64_t after, int count, int width) {
  const int top = 8 * width - 1;
  const uint64_t last = shift == Shift::kRoundLeft    ? after
                        : shift == Shift::kRoundRight ? after >> top
                        : shift == Shift::kLeft       ? before << (count - 1) >> top
                                                      : before >> std::min(count - 1, top);
  return ((last & 1) != 0 ? isa::kCarry : 0) |
         (((before ^ after) >> top & 1) != 0 ? isa::kOverflow : 0);
}

}  // namespace

void DoShift(Run& run, Shift shift) {
  const int width = run.first().width;
  const uint64_t most = width == 8 ? 63 : 31;
  const Word word = Load(run, run.first());
  const Bits asked = Load(run, run.second()).bits();
  Flags& flags = run.state().flags;
  const bool may_empty = (shift == Shift::kLeft || shift == Shift::kRight) &&
                         ((asked.value | asked.unknown) & most) >= 8U * width;
  const isa::FlagSet undefined = may_empty ? isa::kCarry : 0;

  if ((asked.unknown & most) != 0) {
    // A count of zero leaves the flags alone.
    const Flags untouched = flags;
    Store(run, run.first(), Word::Computed(Bits::Unknown(), word));
    WriteFlags(run);
    flags.Spoil(undefined | isa::kOverflow, run.line);
    if ((asked.value & most) == 0) flags.Absorb(untouched);
    return;
  }
  const auto count = static_cast<int>(asked.value & most);
  if (count == 0) return Store(run, run.first(), word);

  const Word result = Shifted(run.sums, shift, word, count, width);
  const std::optional<uint64_t> before = word.constant();
  const isa::FlagSet known = before ? isa::kCarry | isa::kOverflow : 0;
  const isa::FlagSet set =
      ShiftCarries(shift, before.value_or(0), result.bits().value, count, width);
  if (Rotates(shift)) {
    WriteFlags(run, known, set);
    Store(run, run.first(), result);
  } else {
    WriteFlagsOf(run, result, width, known, set);
    FinishArithmetic(run, result);
  }
  flags.Spoil(undefined | (count != 1 ? isa::kOverflow : 0), run.line);
}

}  // namespace trampc::machine
