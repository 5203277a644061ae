// Which defaults a proof must work out. An input that has a default can also be given, so where the
// default is always a value that could be given, the input is simply taken to be given.
#pragma once

#include <vector>

#include "compiler/spec/spec.h"

namespace trampc::prove {

class Defaults {
 public:
  explicit Defaults(const Spec& spec);

  bool MayFault(ExprId id) const { return may_fault_[id]; }
  bool Matters(const Field& field) const;
  // Only defaults read this list, and they treat each element on its own. So one element shows
  // where any goes.
  bool IsOnlySortedOut(uint32_t input) const { return is_read_[input] && !is_read_whole_[input]; }
  // Does the default of `field` read the input, perhaps through other defaults?
  bool Reads(const Field& field, uint32_t input) const { return Reads(field.fallback, input); }
  bool Reads(ExprId id, uint32_t input) const;

 private:
  bool Faults(const Expr& expr) const;
  bool AddSources(ExprId list, std::vector<uint32_t>& sources, std::vector<ExprId>& others) const;
  std::vector<bool> InputsReadBy(std::vector<ExprId> roots, bool follows_defaults) const;

  const Spec& spec_;
  std::vector<bool> may_fault_;
  std::vector<bool> reads_order_;  // It asks for the position of an element, or those before it.
  std::vector<bool> is_read_;
  std::vector<bool> is_read_whole_;
};

}  // namespace trampc::prove
