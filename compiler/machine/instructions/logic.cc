// Instructions that work bit by bit. A byte that they leave as it is keeps its name.
#include <bit>
#include <stdexcept>

#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/limits.h"
#include "compiler/machine/operands.h"

namespace trampc::machine {
namespace {

Bits CombineBits(Logic logic, Bits a, Bits b) {
  const uint64_t unknown = a.unknown | b.unknown;
  switch (logic) {
    case Logic::kAnd:
      return {a.value & b.value, unknown & (a.value | a.unknown) & (b.value | b.unknown)};
    case Logic::kOr: return {a.value | b.value, unknown & ~(a.value | b.value)};
    case Logic::kXor: return {(a.value ^ b.value) & ~unknown, unknown};
  }
  throw std::logic_error("no such logic");
}

// `and rsp, -16`, `test sp, 8` and the like, which need only the address's lowest bits.
std::optional<Word> MaskStackAddress(Run& run, Logic logic, const Word& address, const Word& mask,
                                     int width) {
  const std::optional<uint64_t> number = mask.constant();
  const std::optional<int64_t> offset = StackOffsetBehind(address, width);
  if (!number || !offset) return std::nullopt;
  const bool extracts = logic == Logic::kAnd && *number < kLargestRounding;
  const uint64_t touched = logic == Logic::kAnd && !extracts ? ~*number & MaskOf(width) : *number;
  if (touched >= kLargestRounding) return std::nullopt;

  const auto modulus = static_cast<int64_t>(std::bit_ceil(touched + 1));
  if (!run.Knows(modulus)) return address;
  const uint64_t low = (*offset + run.state().shape.residue) & (modulus - 1);
  const uint64_t masked = CombineBits(logic, {low}, {*number}).value & (modulus - 1);
  if (extracts) return Word::Constant(masked);
  return Word::Stack(*offset - low + masked).Low(width);
}

}  // namespace

Word Combine(Logic logic, const Word& a, const Word& b) {
  const Byte neutral = Byte::Number(logic == Logic::kAnd ? 0xff : 0);
  Word result = Word::Computed(CombineBits(logic, a.bits(), b.bits()), a, b);
  for (size_t i = 0; i < result.size(); ++i) {
    if (a[i] == neutral || b[i] == neutral) {
      result[i] = a[i] == neutral ? b[i] : a[i];
    } else if (a[i] == b[i] && a[i].has_identity()) {
      result[i] = logic == Logic::kXor ? Byte::Number(0) : a[i];
    }
  }
  return result;
}

void DoLogic(Run& run, Logic logic) {
  const int width = run.first().width;
  const auto compute = [&] {
    if (IsSameRegister(run.first(), run.second()))
      return logic == Logic::kXor ? Word::Constant(0) : Load(run, run.first());
    const Word a = Load(run, run.first());
    const Word b = Load(run, run.second());
    const std::optional<Word> masked = MaskStackAddress(run, logic, a, b, width);
    return masked ? *masked : Combine(logic, a, b);
  };
  const Word result = compute();
  WriteFlagsOf(run, result, width, isa::kCarry | isa::kOverflow, 0);
  FinishArithmetic(run, result);
}

void DoNot(Run& run) {
  Store(run, run.first(), Combine(Logic::kXor, Load(run, run.first()), Word::Constant(-1)));
}

void DoBit(Run& run, std::optional<Logic> change) {
  const Word word = Load(run, run.first());
  const Bits position = Load(run, run.second()).bits();
  const uint64_t last = 8 * run.first().width - 1;
  if ((position.unknown & last) != 0) {
    if (change) Store(run, run.first(), Word::Computed(Bits::Unknown(), word));
    return WriteFlags(run);
  }
  const uint64_t bit = uint64_t{1} << (position.value & last);
  if (change)
    Store(run, run.first(),
          Combine(*change, word, Word::Constant(change == Logic::kAnd ? ~bit : bit)));
  const Bits bits = word.bits();
  WriteFlags(run, (bits.unknown & bit) == 0 ? isa::kCarry : 0,
             (bits.value & bit) != 0 ? isa::kCarry : 0);
}

void DoCountBits(Run& run, Counted counted) {
  const int bits = 8 * run.first().width;
  const std::optional<uint64_t> number = Load(run, run.second()).constant();
  if (!number) {
    Store(run, run.first(), Word::Computed({0, 0x7f}, Word::Constant(0)));
    return WriteFlags(run, counted == Counted::kOnes ? isa::kAllFlags & ~isa::kZero : 0);
  }
  const int count = counted == Counted::kOnes           ? std::popcount(*number)
                    : counted == Counted::kLeadingZeros ? std::countl_zero(*number) - (64 - bits)
                                                        : std::min(std::countr_zero(*number), bits);
  Store(run, run.first(), Word::Constant(count));
  WriteFlags(run, isa::kAllFlags,
             (count == 0 ? isa::kZero : 0) |
                 (counted != Counted::kOnes && *number == 0 ? isa::kCarry : 0));
}

void DoFindBit(Run& run, bool is_highest) {
  const Bits bits = Load(run, run.second()).bits();
  const Place& target = run.first();
  if (bits.is_known() && bits.value != 0) {
    Store(
        run, target,
        Word::Constant(is_highest ? std::bit_width(bits.value) - 1 : std::countr_zero(bits.value)));
  } else {
    // If there is no bit to find, the manual leaves the register undefined.
    const Place whole = Resized(target, target.width == 2 ? 2 : 8);
    Store(run, whole, Word::Computed(Bits::Unknown(), Peek(run, whole)));
  }
  WriteFlags(run, bits.is_known() || bits.value != 0 ? isa::kZero : 0,
             bits.value == 0 ? isa::kZero : 0);
}

}  // namespace trampc::machine
