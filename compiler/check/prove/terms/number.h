// Whole numbers that depend on unknowns. They do not overflow.
//
// A number is a constant plus multiples of atoms, so offsets cancel: (n + 8) - n is 8 with no gate.
// An atom with few values is counted in unary, which solvers like best, and any other in binary.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "compiler/check/prove/terms/logic.h"

namespace trampc::prove {

__extension__ using Integer = __int128;

class Number {
 public:
  Number() = default;
  template <std::integral T>
  requires(!std::same_as<T, bool>) Number(T constant) : Number(Constant(constant)) {}
  static Number Constant(Integer constant);
  static Number Unknown(Integer low, Integer high);
  static Number OneOf(std::vector<Integer> values);
  static Number Of(Bool truth);

  // It lies between these, and differs from them by a multiple of `stride`, which is 0 if constant.
  Integer low() const;
  Integer high() const;
  Integer stride() const;
  Integer count_of_values() const { return stride() == 0 ? 1 : (high() - low()) / stride() + 1; }
  std::optional<int64_t> constant() const;
  bool is_multiple_of(Integer step) const { return low() % step == 0 && stride() % step == 0; }

  // Equal numbers with different ids are possible; Equal() asks about the values.
  uint32_t id() const { return id_; }
  bool operator==(const Number&) const = default;

 private:
  friend class NumberTable;
  uint32_t id_ = 0;
};

Number operator+(Number a, Number b);
Number operator-(Number a, Number b);
Number operator*(Number a, Number b);
inline Number& operator+=(Number& a, Number b) { return a = a + b; }
Number If(Bool condition, Number then, Number otherwise);
// Nothing unless it is plainly a multiple.
std::optional<Number> DivideExactly(Number number, Integer divisor);
Number Total(std::span<const Number> numbers);

Bool AtLeast(Number number, Integer least);
inline Bool operator>=(Number a, Number b) { return AtLeast(a - b, 0); }
inline Bool operator<=(Number a, Number b) { return b >= a; }
inline Bool operator<(Number a, Number b) { return !(a >= b); }
inline Bool operator>(Number a, Number b) { return b < a; }
Bool Equal(Number a, Number b);
inline Bool Between(Number number, Integer low, Integer high) {
  return Without(AtLeast(number, low), AtLeast(number, high + 1));
}
inline Number Max(Number a, Number b) { return If(a >= b, a, b); }

// The same number as one atom, so that all who compare it share one counter.
Number Counter(Number number);
// Likewise, for a caller who uses it only where it lies in this range.
Number Within(Number number, Integer low, Integer high);

// Each value that it may have, and when. The caller has made sure that they are few.
using Valuation = std::vector<std::pair<Bool, Integer>>;
Valuation ValuesOf(Number number);
// The reverse. Exactly one condition must hold.
Number Tabulate(const Valuation& values);

// `rising(number)`, for a function that never falls. A solver sees that much with no search.
Number Rise(Number number, const std::function<Integer(Integer)>& rising);

// In two's complement, lowest first.
std::vector<Bool> BitsOf(Number number, int count);
Number FromBits(std::vector<Bool> bits, bool is_signed);
// Enough for every value, with its sign.
int WidthOf(Number number);

// While one lives, it holds every Number that its thread makes.
class NumberTable {
 public:
  NumberTable();
  ~NumberTable();
  NumberTable(const NumberTable&) = delete;
  NumberTable& operator=(const NumberTable&) = delete;

  struct Contents;
  static Number WithId(uint32_t id) {
    Number number;
    number.id_ = id;
    return number;
  }

 private:
  std::unique_ptr<Contents> contents_;
  Contents* outer_;
};

}  // namespace trampc::prove
