// Arithmetic on terms against arithmetic on 128-bit integers, with the unknowns pinned by a solver.
#include "compiler/check/prove/terms/number.h"

#include <doctest/doctest.h>

#include "compiler/check/prove/terms/division.h"
#include "compiler/check/prove/terms/solver.h"
#include "tests/prove/dice.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

using prove::Bool;
using prove::Integer;
using prove::Number;

// A term, and what it must come to.
struct Sample {
  Number term;
  Integer value = 0;
  std::string text;
};

Integer FloorModulo(Integer number, Integer modulus) {
  return (number % modulus + modulus) % modulus;
}

class Calculation {
 public:
  explicit Calculation(uint64_t seed) : dice_(seed) {
    for (int i = 0; i < 3; ++i) samples_.push_back(Unknown());
    for (int i = 0; i < 6; ++i) {
      const Sample a = dice_.Pick(samples_);
      const Sample b = dice_.OneIn(3) ? Constant() : dice_.Pick(samples_);
      Sample made = Combine(a, b);
      // As in the evaluator, no operand is wider than 64 bits.
      if (made.term.low() < INT64_MIN || made.term.high() > INT64_MAX)
        made = {Wrap(made.term), static_cast<int64_t>(made.value), "wrap " + made.text};
      samples_.push_back(made);
    }
  }

  void Check() {
    std::optional<prove::Model> model = solver_.Find(pins_);
    REQUIRE(model.has_value());
    for (const auto& [term, value, text] : samples_) {
      const std::string& shown = text;  // Clang 14 cannot capture a binding.
      INFO(shown);
      REQUIRE(model->ValueOf(term) == static_cast<int64_t>(value));
      REQUIRE((term.low() <= value && value <= term.high()));
      REQUIRE((term.stride() == 0 || (value - term.low()) % term.stride() == 0));
    }
    // These gates are younger than that model.
    Bool is_exact = true;
    for (const auto& [term, value, text] : samples_) {
      is_exact &= Without(AtLeast(term, value), AtLeast(term, value + 1)) &
                  Equal(term, Number::Constant(value));
    }
    INFO(samples_.back().text);
    REQUIRE(!solver_.Find(Without(pins_, is_exact)).has_value());
  }

 private:
  Sample Constant() {
    const int64_t value = dice_.Of({0, 1, -1, 2, 3, 8, -8, 10, 16, 255, 1LL << 32, INT64_MIN});
    return {value, value, std::to_string(value)};
  }

  Sample Unknown() {
    const int64_t width = dice_.Of({1, 3, 10, 40, 300, 70'000, 1LL << 40, INT64_MAX});
    const int64_t low = dice_.Of({0, 0, -width, -width / 2, width < INT64_MAX ? 5 : INT64_MIN});
    const int64_t value = low + dice_.Of({0, width, static_cast<int64_t>(dice_.Below(width)),
                                          std::min<int64_t>(width, 2)});
    const Number term = dice_.OneIn(6) ? Number::OneOf({low, value, low + width})
                                       : Number::Unknown(low, low + width);
    pins_ &= Equal(term, value);
    return {term, value, Fill("($ of $..$)", {value, low, low + width})};
  }

  Sample Combine(const Sample& a, const Sample& b) {
    const auto make = [&](const char* name, Number term, Integer value) {
      return Sample{term, value, Fill("($ $ $)", {a.text, name, b.text})};
    };
    const int count = static_cast<int>(dice_.Of({0, 1, 3, 8, 31, 63}));
    const int width = static_cast<int>(dice_.From(1, std::min(64 - count, 20)));
    const bool is_narrow = a.term.count_of_values() <= 64;
    switch (dice_.Below(15)) {
      case 0: return make("-", a.term - b.term, a.value - b.value);
      case 1: return make("*", a.term * b.term, a.value * b.value);
      case 2:
        if (b.value == 0) break;
        return make("/", Divide(a.term, b.term).quotient, a.value / b.value);
      case 3:
        if (b.value == 0) break;
        return make("%", Divide(a.term, b.term).remainder, a.value % b.value);
      case 4:
        if (b.term.low() <= 0) break;
        return make("modulo", Modulo(a.term, b.term), FloorModulo(a.value, b.value));
      case 5: return make("shifted", ShiftRight(a.term, count), a.value >> count);
      case 6:
        return make("bits", BitRange(a.term, count, width), a.value >> count & ((1 << width) - 1));
      case 7: return make("max", Max(a.term, b.term), std::max(a.value, b.value));
      case 8: return make("==", Number::Of(Equal(a.term, b.term)), a.value == b.value);
      case 9: return make("counted", Counter(a.term + b.term), a.value + b.value);
      case 10: return make("within", Within(a.term, a.value - count, a.value + width), a.value);
      case 11:
        return make("rebuilt", prove::FromBits(BitsOf(a.term, WidthOf(a.term)), true), a.value);
      case 12:
        if (!is_narrow) break;
        return dice_.OneIn(2)
                   ? make("tabulated", prove::Tabulate(ValuesOf(a.term)), a.value)
                   : make("risen", Rise(a.term, [](Integer it) { return it / 3; }), a.value / 3);
      case 13:
        return make("total", prove::Total(std::array{a.term, b.term, a.term}),
                    2 * a.value + b.value);
      default: break;
    }
    return make("+", a.term + b.term, a.value + b.value);
  }

  Dice dice_;
  prove::Circuit circuit_{4'000'000};
  prove::NumberTable numbers_;
  prove::Solver solver_{1'000'000};
  Bool pins_ = true;
  std::vector<Sample> samples_;
};

TEST_CASE("numbers on terms come to what integers do") {
  for (uint64_t seed = 0; seed < (IsShortRun() ? 60 : 600); ++seed) {
    INFO("seed ", seed);
    Calculation(seed).Check();
  }
}

}  // namespace
}  // namespace trampc::testing
