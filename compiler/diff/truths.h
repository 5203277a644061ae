// Conditions on the outcomes of run-time tests, as binary decision diagrams: two conditions that
// mean the same are the same Truth.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

namespace trampc::diff {

using Truth = uint32_t;

// Throws std::length_error if they grow too large.
class Truths {
 public:
  static constexpr Truth kNever = 0;
  static constexpr Truth kAlways = 1;

  Truth Of(uint32_t test) { return Make({test, kAlways, kNever}); }
  Truth Not(Truth a) { return If(a, kNever, kAlways); }
  Truth And(Truth a, Truth b) { return If(a, b, kNever); }
  Truth Or(Truth a, Truth b) { return If(a, kAlways, b); }
  bool Implies(Truth a, Truth b) { return If(a, b, kAlways) == kAlways; }
  // True where some outcome of `tests` makes `a` true.
  Truth ForSome(const std::set<uint32_t>& tests, Truth a);
  // The tests that make a difference to it.
  std::set<uint32_t> TestsIn(Truth a) const;

 private:
  using Node = std::array<uint32_t, 3>;  // A test, and what holds if it is true and if it is false.

  Truth Make(Node node);
  Truth If(Truth condition, Truth then, Truth otherwise);
  Truth Given(Truth a, uint32_t test, bool outcome) const;
  std::set<Truth> PartsOf(Truth a) const;

  std::vector<Node> nodes_ = {{UINT32_MAX}, {UINT32_MAX}};
  std::map<Node, Truth> made_;
  std::map<std::array<Truth, 3>, Truth> choices_;
};

}  // namespace trampc::diff
