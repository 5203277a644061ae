// Works out the value of a spec's expressions for one case.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "compiler/instantiate/case.h"
#include "compiler/instantiate/frame.h"
#include "compiler/instantiate/placement.h"
#include "compiler/source/limits.h"
#include "compiler/spec/spec.h"

namespace trampc {

// The spec accepts this case but cannot make code of it.
class SpecFault : public InputError {
 public:
  SpecFault(const Spec& spec, Check failed, Span where, std::string message,
            std::vector<Span> used_at = {});
  SpecFault(const Spec& spec, Check failed, const Statement& statement, std::string message)
      : SpecFault(spec, failed, statement.span, std::move(message), UsesOf(spec, statement)) {}

  Check check;
  Span span;
  std::vector<Span> uses;  // As UsesOf gives them.
};

// The case lacks an input that has no default.
class MissingInput : public InputError {
 public:
  using InputError::InputError;
};

// Makes the displacement `memory` a place. Returns why it cannot, or else "". `index` may be none.
std::string PointAt(Value& memory, Segment segment, Value base, Value index, int64_t scale);

inline void Resize(Value& place, uint8_t width) {
  place.width = width;
  place.is_sized = place.is_memory();
  // Anything wider than ah starts at al.
  if (place.is_register() && width > 1) place.number = 0;
}

// Reuse one for many cases: it keeps its memory.
class Evaluator {
 public:
  struct Binding {
    const Value* list = nullptr;
    uint32_t position = 0;
  };

  explicit Evaluator(const Spec& spec);
  Evaluator(Evaluator&&) = default;

  // Forgets the last case, and the lists made for it. `input` must outlive its use.
  void Start(const Case& input);

  // An expression that reads no loop variable is worked out once for a case.
  Value Evaluate(ExprId id) { return ValueOf(nodes_[id]); }
  int64_t Number(ExprId id) { return NumberOf(nodes_[id]); }
  bool Holds(ExprId id) { return Number(id) != 0; }

  // With the default filled in.
  Value Input(uint32_t index);
  Value FieldOf(const Value& record, uint32_t type, uint32_t field);
  // Of the signature, by Spec::conventions[convention]; with none, by the caller's.
  const Placement& placement(uint32_t convention);
  const Placement& placement() { return placement(spec_.ConventionOf(Setting::kConvention)); }

  [[noreturn]] void Fail(Check check, std::string message) const;
  void Spend(size_t steps) {
    if ((steps_ += steps) > limits::kEvaluationSteps) FailOnEffort();
  }

  const Spec& spec() const { return spec_; }
  const Case& input() const { return *input_; }

  std::array<Binding, limits::kLoopDepth> loops;
  const Frame* frame = nullptr;
  const Span* span = nullptr;            // What to blame for a fault,
  const Statement* statement = nullptr;  // and the statement, if that is its span.

 private:
  // An expression, with the function for its operation and its last value.
  struct Node {
    Value value;
    uint64_t stamp = 0;  // The value is that of this epoch.
    // Sets `value`, and returns its number.
    int64_t (*compute)(Evaluator&, Node&) = nullptr;
    Node* a = nullptr;  // The first two operands.
    Node* b = nullptr;
    const Expr* expr = nullptr;
  };
  struct Operations;  // operations.cc

  int64_t NumberOf(Node& node) {
    return node.stamp >= epoch_ ? node.value.number : node.compute(*this, node);
  }
  const Value& ValueOf(Node& node) {
    if (node.stamp < epoch_) node.compute(*this, node);
    return node.value;
  }

  void MakeNodes();
  Value InRange(const Field& field, Value fallback);
  Value Apply(const Expr& expr);
  Value ApplyToList(const Expr& expr);
  int64_t Calculate(Op op, int64_t a, int64_t b) const {
    const std::optional<int64_t> result = Arithmetic(op, a, b);
    if (!result) FailOnArithmetic(a, b);
    return *result;
  }
  Value Displace(Value place, int64_t bytes) const;
  Value SetBits(const Expr& expr);
  Value Memory(const Expr& expr);
  Value AbiValue(const Expr& expr);
  int64_t Distance(const Expr& expr);
  Value WordList(const std::vector<WordPlace>& words, std::span<const Value> owners);
  Value* Allocate(size_t count);
  [[noreturn]] void FailOnEffort() const;
  [[noreturn]] void FailOnArithmetic(int64_t a, int64_t b) const;

  const Spec& spec_;
  const Case* input_ = nullptr;
  std::vector<Node> nodes_;            // By ExprId.
  std::vector<Value> constant_items_;  // Of the lists that hold only constants.
  uint64_t epoch_ = 1;
  size_t steps_ = 0;
  uint32_t wanted_input_ = kNoIndex;  // The input whose default is being worked out.

  std::vector<Placement> placements_;  // By convention,
  std::vector<uint64_t> placed_in_;    // with the epoch of each.
  std::vector<WordPlace> packed_words_;

  std::vector<std::vector<Value>> chunks_;
  size_t chunk_ = 0;
  size_t chunk_used_ = 0;
};

}  // namespace trampc
