#include "compiler/check/prove/terms/division.h"

#include <algorithm>
#include <bit>

namespace trampc::prove {
namespace {

constexpr Integer kLargestTable = 1000;

std::optional<int> Log2(Number number) {
  const auto value = static_cast<uint64_t>(number.constant().value_or(0));
  if (number.low() <= 0 || !std::has_single_bit(value)) return std::nullopt;
  return std::countr_zero(value);
}

Division DivideByTable(Number dividend, Number divisor) {
  Number quotient;
  Valuation remainders;
  for (const auto& [when, b] : ValuesOf(divisor)) {
    const Integer magnitude = std::max<Integer>({b, -b, 1});
    quotient = If(when, (b < 0 ? -1 : 1) * Rise(dividend, [&](Integer a) { return a / magnitude; }),
                  quotient);
    for (const auto& [also, a] : ValuesOf(dividend))
      remainders.emplace_back(when & also, a % magnitude);
  }
  return {quotient, Tabulate(remainders)};
}

Number Magnitude(Number number) {
  return Within(If(number < 0, 0 - number, number), 0, std::max(number.high(), -number.low()));
}

// Long division, in binary.
Division DivideMagnitudes(Number dividend, Number divisor) {
  if (const std::optional<int> shift = Log2(divisor))
    return {ShiftRight(dividend, *shift), BitRange(dividend, 0, *shift)};
  std::vector<Bool> digits = BitsOf(dividend, WidthOf(dividend) - 1);
  Number rest;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    rest = 2 * rest + Number::Of(*digit);
    *digit = rest >= divisor;
    rest = BitRange(rest - If(*digit, divisor, Number()), 0, WidthOf(divisor) - 1);
  }
  return {FromBits(digits, false), Within(rest, 0, std::max<Integer>(divisor.high() - 1, 0))};
}

}  // namespace

Division Divide(Number dividend, Number divisor) {
  if (divisor.stride() == 0 && divisor.low() != 0) {
    if (const std::optional<Number> exact = DivideExactly(dividend, divisor.low())) return {*exact};
  }
  if (dividend.count_of_values() <= kLargestTable / divisor.count_of_values())
    return DivideByTable(dividend, divisor);
  const auto [quotient, remainder] = DivideMagnitudes(Magnitude(dividend), Magnitude(divisor));
  return {If((dividend < 0) ^ (divisor < 0), 0 - quotient, quotient),
          If(dividend < 0, 0 - remainder, remainder)};
}

Number BitRange(Number number, int shift, int width) {
  if (shift == 0 && number.low() >= 0 && number.high() >> width == 0) return number;
  const std::vector<Bool> bits = BitsOf(number, shift + width);
  return FromBits({bits.begin() + shift, bits.end()}, false);
}

Number Modulo(Number number, Number modulus) {
  if (const std::optional<int> bits = Log2(modulus)) return BitRange(number, 0, *bits);
  const Number rest = Divide(number, modulus).remainder;
  return Within(If(rest < 0, rest + modulus, rest), 0, std::max<Integer>(modulus.high() - 1, 0));
}

Number ShiftRight(Number number, int count) {
  const std::vector<Bool> bits = BitsOf(number, std::max(WidthOf(number), count + 1));
  return FromBits({bits.begin() + count, bits.end()}, true);
}

Number Wrap(Number number) {
  return WidthOf(number) <= 64 ? number : FromBits(BitsOf(number, 64), true);
}

}  // namespace trampc::prove
