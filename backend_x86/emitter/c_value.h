// An expression of C, with what is known of its value.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "compiler/spec/expression.h"

namespace trampc::emitter {

// Both ends are in it.
struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;

  Range With(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  bool IsIn(Range other) const { return low >= other.low && high <= other.high; }
};

// From the tightest to the loosest.
enum class Binding : uint8_t {
  kPrimary,
  kUnary,
  kProduct,
  kSum,
  kShift,
  kComparison,
  kAnd,
  kOr,
  kChoice
};

struct CValue {
  static CValue Number(int64_t number);
  // After a fault the emitter goes on with 0, so the range of what is read or called includes it.
  static CValue Read(std::string text, Range range = {});
  static CValue Truth(std::string text, Binding binding = Binding::kPrimary);

  bool is_constant() const { return range.low == range.high; }
  // With brackets, if it binds more loosely than that.
  std::string Bound(Binding loosest) const;
  // The same value, held in a variable or returned by a call.
  CValue As(std::string other_text) const;

  std::string text;  // Empty for no value.
  Binding binding = Binding::kPrimary;
  Range range;
  bool is_narrow = false;             // Its type may be `int`.
  std::set<SizedRegister> registers;  // Of a register: those that it may be.
};

// A value with no text is true.
CValue Both(const CValue& a, const CValue& b);
CValue Either(const CValue& a, const CValue& b);
CValue Negated(const CValue& truth);
CValue Compared(const CValue& a, const std::string& relation, const CValue& b);
CValue Chosen(const CValue& condition, const CValue& then, const CValue& otherwise);
// From Op::kAdd to kShiftRight. It is checked as it runs, unless the ranges show that it cannot
// fail.
CValue Calculated(Op op, const CValue& a, const CValue& b);
// The value, or a fault with that message if it is outside the range.
CValue Confined(const CValue& value, Range range, const std::string& message);

}  // namespace trampc::emitter
