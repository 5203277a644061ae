// The value of an expression in every case at once.
#pragma once

#include <algorithm>
#include <vector>

#include "compiler/check/prove/terms/number.h"
#include "compiler/spec/value.h"

namespace trampc::prove {

// `shape` is a Value without the number that may vary. A register and a label keep theirs there. Of
// a list or a record, `shape.size` indexes the evaluator's own.
struct Option {
  Bool when;
  Value shape;
  Number number;
};

// Wherever it is evaluated, exactly one of its options holds. No two have the same shape.
struct Term {
  static Term Of(Value shape, Number number = {}) { return {{{true, shape, number}}}; }
  static Term Of(Kind kind, Number number) { return Of(Value{.kind = kind}, number); }
  static Term Of(Bool truth) { return Of(Kind::kBool, Number::Of(truth)); }

  void Add(const Option& option) {
    if (option.when.is_false()) return;
    const auto twin = std::ranges::find_if(options, [&](const Option& known) {
      const Value& a = known.shape;
      const Value& b = option.shape;
      return a.kind == b.kind && a.width == b.width && a.is_sized == b.is_sized &&
             (a.kind == Kind::kText || SameScalar(a, b));
    });
    if (twin == options.end()) return options.push_back(option);
    twin->number = If(twin->when, twin->number, option.number);
    twin->when |= option.when;
  }
  void Add(Bool when, const Term& other) {
    for (const Option& option : other.options)
      Add({when & option.when, option.shape, option.number});
  }

  Number number() const {
    Number merged = options.empty() ? Number() : options[0].number;
    for (const Option& option : options) merged = If(option.when, option.number, merged);
    return merged;
  }
  Bool truth() const { return AtLeast(number(), 1); }

  std::vector<Option> options;
};

}  // namespace trampc::prove
