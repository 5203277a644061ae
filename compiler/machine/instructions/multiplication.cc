// Products and quotients. Only those of constants are known.
#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/operands.h"

namespace trampc::machine {
namespace {

__extension__ using Double = unsigned __int128;
__extension__ using SignedDouble = __int128;

Double Extended(uint64_t number, int width, bool is_signed) {
  return is_signed ? static_cast<Double>(SignedDouble{SignExtend(number, width)}) : number;
}

// The two halves of a product or a dividend: ah and al, or else rdx and rax.
Place HighHalf(int width) {
  Place high = RegisterPlace(width == 1 ? kRax : kRdx, width);
  high.is_high = width == 1;
  return high;
}

struct Division {
  uint64_t quotient;
  uint64_t remainder;
};

// Nothing if it traps.
std::optional<Division> Divide(uint64_t high, uint64_t low, uint64_t by, int width,
                               bool is_signed) {
  const Double dividend = Extended(high, width, is_signed) << 8 * width | low;
  const Double divisor = Extended(by, width, is_signed);
  if (divisor == 0) return std::nullopt;
  const bool is_negative = is_signed && static_cast<SignedDouble>(dividend) < 0;
  const bool by_negative = is_signed && static_cast<SignedDouble>(divisor) < 0;
  const Double top = is_negative ? -dividend : dividend;
  const Double bottom = by_negative ? -divisor : divisor;
  const Double largest =
      is_signed ? Double{MaskOf(width) >> 1} + (is_negative != by_negative) : MaskOf(width);
  if (top / bottom > largest) return std::nullopt;
  return Division{
      static_cast<uint64_t>(is_negative != by_negative ? -(top / bottom) : top / bottom),
      static_cast<uint64_t>(is_negative ? -(top % bottom) : top % bottom)};
}

// The dividend fits one half, and the divisor is neither 0 nor, if signed, -1.
bool CannotTrap(Run& run, const Word& high, const Word& low, Bits divisor, bool is_signed) {
  const int width = run.first().width;
  if (divisor.value == 0) return false;
  if (!is_signed) return high.is_zero();
  const Byte sign = run.sums.SignOf(low[width - 1]);
  return sign.has_identity() && high == Word::Filled(sign).Low(width) &&
         (divisor.value | divisor.unknown) != MaskOf(width);
}

}  // namespace

void DoMultiply(Run& run, bool is_signed) {
  const int width = run.first().width;
  const size_t count = run.now.count;
  const Place low = count == 1 ? RegisterPlace(kRax, width) : run.first();
  const Word a = Load(run, count == 3 ? run.second() : low);
  const Word b = Load(run, run.now.operands[count - 1]);
  const std::optional<uint64_t> x = a.constant();
  const std::optional<uint64_t> y = b.constant();
  const uint64_t unknown = x && y ? 0 : ~uint64_t{0};
  const Double product =
      x && y ? Extended(*x, width, is_signed) * Extended(*y, width, is_signed) : 0;

  Store(run, low, Word::Computed({static_cast<uint64_t>(product), unknown}, a, b));
  if (count == 1) {
    Store(run, HighHalf(width),
          Word::Computed({static_cast<uint64_t>(product >> 8 * width), unknown}, a, b));
  }
  const bool overflows = product != Extended(product & MaskOf(width), width, is_signed);
  WriteFlags(run, unknown == 0 ? isa::kAllFlags : 0, overflows ? isa::kAllFlags : 0);
}

void DoDivide(Run& run, bool is_signed) {
  const int width = run.first().width;
  const Word high = Load(run, HighHalf(width));
  const Word low = Load(run, RegisterPlace(kRax, width));
  const Word divisor = Load(run, run.first());
  Word quotient =
      Word::Computed(Bits::Unknown(), Word::Computed(Bits::Unknown(), high, low), divisor);
  Word remainder = quotient;

  const std::optional<uint64_t> top = high.constant();
  const std::optional<uint64_t> bottom = low.constant();
  const std::optional<uint64_t> by = divisor.constant();
  if (top && bottom && by) {
    if (const std::optional<Division> exact = Divide(*top, *bottom, *by, width, is_signed)) {
      quotient = Word::Constant(exact->quotient);
      remainder = Word::Constant(exact->remainder);
    } else {
      run.Fail(Check::kTrap, "this divides by zero, or its quotient does not fit");
    }
  } else if (divisor.is_zero()) {
    run.Fail(Check::kTrap, "this divides by zero");
  } else if (!quotient.has(Tag::kReported) &&
             !CannotTrap(run, high, low, divisor.bits(), is_signed)) {
    run.Doubt("this traps if the divisor is zero, or if the quotient does not fit");
  }
  Store(run, RegisterPlace(kRax, width), quotient);
  Store(run, HighHalf(width), remainder);
  WriteFlags(run);
}

}  // namespace trampc::machine
