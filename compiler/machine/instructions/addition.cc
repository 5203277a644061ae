// Addition and subtraction. A named value plus a number keeps a name, so pointers can be followed.
#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/operands.h"

namespace trampc::machine {
namespace {

using isa::FlagSet;

constexpr FlagSet kCarries = isa::kCarry | isa::kOverflow | isa::kAdjust;

FlagSet CarriesOf(Sign sign, uint64_t a, uint64_t b, bool carry, int width) {
  const bool adds = sign == Sign::kPlus;
  const uint64_t result = adds ? a + b + carry : a - b - carry;
  // Bit i of `out` is the carry or borrow out of bit i, and bit i of `in` the one into it.
  const uint64_t in = a ^ b ^ result;
  const uint64_t out = ((adds ? a : ~a) & b) | (((adds ? a : ~a) | b) & in);
  const int top = 8 * width - 1;
  return ((out >> top & 1) != 0 ? isa::kCarry : 0) |
         (((in ^ out) >> top & 1) != 0 ? isa::kOverflow : 0) |
         ((in & 0x10) != 0 ? isa::kAdjust : 0);
}

Word Negated(const Word& word) {
  const std::optional<uint64_t> number = word.constant();
  return number ? Word::Constant(-*number) : Word::Computed(Bits::Unknown(), word);
}

// a + b + carry, or a - b - carry, with its flags.
Word AddWithFlags(Run& run, Sign sign, const Word& a, const Word& b, int width) {
  const Flags& flags = run.state().flags;
  const bool takes_carry = (run.row().flags.reads & isa::kCarry) != 0;
  if (takes_carry && (flags.known & isa::kCarry) == 0) {
    const Word result = Word::Computed(Bits::Unknown(), a, b).Low(width);
    WriteFlagsOf(run, result, width, 0, 0);
    return result;
  }
  const bool carry = takes_carry && (flags.set & isa::kCarry) != 0;
  const bool adds = sign == Sign::kPlus;
  const std::optional<Sum> x = run.sums.Split(a);
  const std::optional<Sum> y = run.sums.Split(b);
  const bool bases_cancel = x && y && x->base == y->base && (!adds || x->is_number());

  Word result = bases_cancel && !adds ? Word::Constant(static_cast<uint64_t>(x->number) - y->number)
                                      : run.sums.Add(a, adds ? b : Negated(b));
  if (carry) result = run.sums.Add(result, Word::Constant(adds ? 1 : -1));
  if (const std::optional<int64_t> offset = StackOffsetBehind(a, width);
      offset && width < 4 && y && y->is_number()) {
    const int64_t step = SignExtend(y->number, width) + carry;
    result = Word::Stack(*offset + (adds ? step : -step));
  }
  result = result.Low(width);

  FlagSet known = !carry && b.is_zero() ? kCarries : 0;
  FlagSet set = 0;
  const bool moves_in_stack = a.is(Tag::kStack) && result.is(Tag::kStack) && y && y->is_number();
  if (moves_in_stack || (bases_cancel && (x->is_number() || x->base.tag() == Tag::kStack))) {
    // A stack never straddles a power of two as large as this, so any such base gives its carries.
    const uint64_t base = x->is_number() ? 0 : uint64_t{1} << 46;
    known = x->is_number() ? kCarries : kCarries & ~isa::kAdjust;
    set = CarriesOf(sign, base + x->number, (moves_in_stack ? 0 : base) + y->number, carry, width);
  }
  WriteFlagsOf(run, result, width, known, set);
  return result;
}

}  // namespace

void FinishArithmetic(Run& run, const Word& result) {
  const Place& target = run.first();
  if (run.row().writes_first()) Store(run, target, result);
  const Place& other = run.second();
  const bool is_result =
      run.row().writes_first() || IsSameRegister(target, other) ||
      (other.kind == isa::Operand::Kind::kNumber && other.address() == Address());
  if (is_result && target.is_register() && run.state().General(target.reg) == result)
    run.state().tested_register = target.reg;
}

void DoAddition(Run& run, Sign sign) {
  // A register less itself does not depend on what it holds.
  const bool cancels = sign == Sign::kMinus && IsSameRegister(run.first(), run.second());
  const Word a = cancels ? Word::Constant(0) : Load(run, run.first());
  const Word b = cancels ? a : Load(run, run.second());
  FinishArithmetic(run, AddWithFlags(run, sign, a, b, run.first().width));
}

void DoCount(Run& run, Sign sign) {
  FinishArithmetic(
      run, AddWithFlags(run, sign, Load(run, run.first()), Word::Constant(1), run.first().width));
}

void DoNegate(Run& run) {
  FinishArithmetic(run, AddWithFlags(run, Sign::kMinus, Word::Constant(0), Load(run, run.first()),
                                     run.first().width));
}

void DoExchangeAdd(Run& run) {
  const Word old = Load(run, run.first());
  const Word sum = AddWithFlags(run, Sign::kPlus, old, Load(run, run.second()), run.first().width);
  // The register may be what points at the memory. If both are one register, it gets the sum.
  Store(run, run.first(), sum);
  if (!IsSameRegister(run.first(), run.second())) Store(run, run.second(), old);
}

void DoCompareExchange(Run& run) {
  const Place accumulator = RegisterPlace(kRax, run.first().width);
  const Word old = Load(run, run.first());
  const Word replacement = Load(run, run.second());
  AddWithFlags(run, Sign::kMinus, Load(run, accumulator), old, accumulator.width);
  Choose(
      run, {isa::kZero}, [&] { Store(run, run.first(), replacement); },
      [&] {
        // Memory is written either way. Processors differ on whether a register is, which for 4
        // bytes shows in its upper half.
        if (run.first().is_memory()) {
          Store(run, run.first(), old);
        } else if (accumulator.width == 4) {
          JoinInto(run.state().generals[run.first().reg], old);
          if (run.first().reg == kRsp) Store(run, run.first(), old);
        }
        Store(run, accumulator, old);
      });
}

}  // namespace trampc::machine
