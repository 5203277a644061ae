#include "compiler/check/prove/terms/logic.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace trampc::prove {
namespace {

thread_local Circuit* current_circuit = nullptr;

// What `a & b` is, if a look at the gate of `a` makes that simpler than a new gate.
std::optional<Bool> AndByLooking(Bool a, Bool b) {
  const Gate left = Circuit::Current()[a.gate()];
  if (!left.is_and()) return std::nullopt;
  for (const auto& [one, other] :
       {std::pair(left.condition, left.then), {left.then, left.condition}}) {
    if (one == !b) return a.is_negated() ? b : Bool(false);
    if (one == b) return a.is_negated() ? Without(b, other) : a;
    // Two paths that parted meet again: (x and y) or (x and not y) is x.
    const Gate right = Circuit::Current()[b.gate()];
    if (a.is_negated() && b.is_negated() && right.is_and() &&
        (right == Gate{one, !other} || right == Gate{!other, one}))
      return !one;
  }
  return std::nullopt;
}

}  // namespace

Circuit::Circuit(size_t most_gates)
    : most_gates_(most_gates), outer_(std::exchange(current_circuit, this)), buckets_(1 << 10) {}

Circuit::~Circuit() { current_circuit = outer_; }

Circuit& Circuit::Current() { return *current_circuit; }

uint32_t& Circuit::BucketOf(const Gate& gate) {
  constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
  uint64_t hash = 0;
  for (const Bool part : {gate.condition, gate.then, gate.otherwise})
    hash = (hash + part.code()) * kMixer;
  for (hash >>= 32;; ++hash) {
    uint32_t& bucket = buckets_[hash & (buckets_.size() - 1)];
    if (bucket == 0 || gates_[bucket] == gate) return bucket;
  }
}

Bool Circuit::Add(const Gate& gate) {
  Charge(1);
  if (2 * gates_.size() > buckets_.size()) {
    buckets_.assign(4 * buckets_.size(), 0);
    for (uint32_t i = 1; i < gates_.size(); ++i) {
      if (!gates_[i].is_unknown()) BucketOf(gates_[i]) = i;
    }
  }
  uint32_t unshared = 0;
  uint32_t& index = gate.is_unknown() ? unshared : BucketOf(gate);
  if (index == 0) {
    if (gates_.size() >= most_gates_) throw OutOfEffort();
    index = gates_.size();
    gates_.push_back(gate);
  }
  return Bool::FromCode(2 * index);
}

Bool Bool::Unknown() { return Circuit::Current().Add({}); }

Bool operator&(Bool a, Bool b) {
  if (b < a) std::swap(a, b);
  if (a.is_false() || a == !b) return false;
  if (a.is_true() || a == b) return b;
  if (const std::optional<Bool> simpler = AndByLooking(b, a)) return *simpler;
  return Circuit::Current().Add({a, b});
}

Bool If(Bool condition, Bool then, Bool otherwise) {
  if (condition.is_negated()) return If(!condition, otherwise, then);
  if (condition.is_false() || then == otherwise) return otherwise;
  if (then.is_true() || then == condition) return condition | otherwise;
  if (then.is_false() || then == !condition) return Without(otherwise, condition);
  if (otherwise.is_true() || otherwise == !condition) return (!condition) | then;
  if (otherwise.is_false() || otherwise == condition) return condition & then;
  // c ? (x and y) : y is one "and" more, in which a solver need not guess c.
  for (const auto& [side, narrow, wide] :
       {std::tuple(condition, then, otherwise), {!condition, otherwise, then}}) {
    const Gate gate = Circuit::Current()[narrow.gate()];
    const Bool shared = narrow.is_negated() ? !wide : wide;
    if (!gate.is_and() || (gate.condition != shared && gate.then != shared)) continue;
    const Bool both =
        Without(shared, Without(side, gate.then == shared ? gate.condition : gate.then));
    return narrow.is_negated() ? !both : both;
  }
  if (then.is_negated()) return !Circuit::Current().Add({condition, !then, !otherwise});
  return Circuit::Current().Add({condition, then, otherwise});
}

void AppendConjuncts(Bool value, std::vector<Bool>& conjuncts) {
  // Enough for conditions as specs write them, and no cost for a long chain.
  constexpr size_t kMostConjuncts = 16;
  const size_t first = conjuncts.size();
  conjuncts.push_back(value);
  for (size_t i = first; i < conjuncts.size() && conjuncts.size() < first + kMostConjuncts; ++i) {
    const Gate gate = Circuit::Current()[conjuncts[i].gate()];
    if (!conjuncts[i].is_negated() && gate.is_and())
      conjuncts.insert(conjuncts.end(), {gate.condition, gate.then});
  }
}

}  // namespace trampc::prove
