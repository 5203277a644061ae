// Truth values that depend on unknowns: gates of a circuit. Equal gates are one, so what is plainly
// true or false never reaches the solver.
#pragma once

#include <concepts>
#include <cstdint>
#include <vector>

namespace trampc::prove {

// A proof has passed one of its limits.
struct OutOfEffort {};

class Bool {
 public:
  constexpr Bool() = default;
  constexpr Bool(std::same_as<bool> auto truth) : code_(truth ? 1 : 0) {}
  static Bool Unknown();

  bool is_true() const { return code_ == 1; }
  bool is_false() const { return code_ == 0; }
  uint32_t gate() const { return code_ >> 1; }
  bool is_negated() const { return (code_ & 1) != 0; }
  uint32_t code() const { return code_; }

  Bool operator!() const { return FromCode(code_ ^ 1); }
  auto operator<=>(const Bool&) const = default;

 private:
  friend class Circuit;
  static Bool FromCode(uint32_t code) {
    Bool result;
    result.code_ = code;
    return result;
  }

  uint32_t code_ = 0;
};

Bool operator&(Bool a, Bool b);
inline Bool operator|(Bool a, Bool b) { return !((!a) & (!b)); }
inline Bool& operator&=(Bool& a, Bool b) { return a = a & b; }
inline Bool& operator|=(Bool& a, Bool b) { return a = a | b; }
Bool If(Bool condition, Bool then, Bool otherwise);
inline Bool operator^(Bool a, Bool b) { return If(a, !b, b); }
inline Bool Without(Bool a, Bool b) { return a & !b; }

// `condition ? then : otherwise`. An "and" has false for `otherwise`, an unknown for all three.
struct Gate {
  Bool condition;
  Bool then;
  Bool otherwise;

  bool is_unknown() const { return condition.is_false(); }
  bool is_and() const { return !is_unknown() && otherwise.is_false(); }
  bool operator==(const Gate&) const = default;
};

// While one lives, it holds every Bool that its thread makes. Gate 0 is false, and a gate reads
// only earlier ones.
class Circuit {
 public:
  explicit Circuit(size_t most_gates);
  ~Circuit();
  Circuit(const Circuit&) = delete;
  Circuit& operator=(const Circuit&) = delete;
  static Circuit& Current();

  // Throws OutOfEffort.
  Bool Add(const Gate& gate);
  // Counts work that may make no gate, such as a look at one that is there. Throws OutOfEffort.
  void Charge(size_t steps) {
    if ((steps_ += steps) > kStepsForAGate * most_gates_) throw OutOfEffort();
  }
  const Gate& operator[](uint32_t gate) const { return gates_[gate]; }
  size_t size() const { return gates_.size(); }

 private:
  static constexpr size_t kStepsForAGate = 16;

  uint32_t& BucketOf(const Gate& gate);

  size_t steps_ = 0;
  size_t most_gates_;
  Circuit* outer_;
  std::vector<Gate> gates_{1};
  std::vector<uint32_t> buckets_;
};

// Appends the values whose "and" this is.
void AppendConjuncts(Bool value, std::vector<Bool>& conjuncts);

}  // namespace trampc::prove
