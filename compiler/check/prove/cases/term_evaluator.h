// Works out a spec's expressions for every case at once. It answers as Evaluator does, and where
// that throws, it notes the cases in `failures`.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "compiler/check/prove/cases/defaults.h"
#include "compiler/check/prove/cases/unknowns.h"
#include "compiler/source/limits.h"

namespace trampc::prove {

// The cases in which evaluation stops.
struct Failures {
  void Add(Bool when, const Failures& more) {
    evaluation |= when & more.evaluation;
    bit_overflow |= when & more.bit_overflow;
    displacement |= when & more.displacement;
    too_long |= when & more.too_long;
  }
  Bool faults() const { return evaluation | bit_overflow | displacement; }

  Bool evaluation;
  Bool bit_overflow;
  Bool displacement;
  Bool too_long;  // No fault of the spec: the answer needs more of a list than was unrolled.
};

struct Item {
  Bool is_present;
  Term value;
  Number position;  // Among those that are present.
};

struct List {
  Number count;
  std::vector<Item> items;
  Bool has_more;                      // After `items`.
  std::function<void(List&)> unroll;  // If it is set, `items` and `has_more` wait for it.
  std::string path;                   // Of an input.
};

// As SlotPlace and Frame.
struct SlotTerms {
  Number offset;
  Number size;
  Bool is_present;

  Number end() const { return offset + size; }
};
struct FrameTerms {
  std::vector<SlotTerms> slots;
  Number size;
};

// A `bits` word, and the value of each field that was set in it.
using BitFieldValues = std::map<uint32_t, std::map<uint64_t, Number>>;

class TermEvaluator {
 public:
  // Whether a default stands in for an input that the case might have given.
  enum class Use : uint8_t { kNever, kSometimes, kAlways };
  using Policy = std::function<Use(const Field& field, const std::string& path)>;

  // With no policy, a default is used if it matters.
  TermEvaluator(const Spec& own, Unknowns& inputs, Policy policy = {});

  Term Evaluate(ExprId id);
  // Its failures count only `when` it is evaluated.
  Term EvaluateIf(Bool when, ExprId id);
  Number NumberOf(ExprId id) { return Evaluate(id).number(); }
  Bool Holds(ExprId id) { return Evaluate(id).truth(); }
  // Runs `work`, and returns the failures that it alone has.
  Failures FailuresOf(const auto& work) {
    const Failures outer = std::exchange(failures, {});
    work();
    return std::exchange(failures, outer);
  }

  Term Input(uint32_t index);
  Term FieldOf(const Term& record, uint32_t field);
  const List& ListOf(const Term& term);
  Number CountOf(const Term& term);
  // Makes an item the value of a loop's variable.
  void Bind(uint8_t level, const List& list, size_t item);

  const PlacementTerms& arguments() { return Place(AbiFact::kWords); }
  const PlacementTerms& result() { return Place(AbiFact::kResultWords); }
  const std::vector<GivenArgument>& GivenArguments();
  Number CountWords();

  const Spec& spec;
  Unknowns& unknowns;
  const Defaults defaults{spec};
  const FrameTerms* frame = nullptr;
  Failures failures;
  BitFieldValues bit_fields;  // By the word's id, and by mask.

 private:
  struct Answer {
    Term value;
    Failures failures;
  };
  struct RecordTerms {
    uint32_t type = 0;
    std::string path;
    std::map<uint32_t, Answer> fields;
  };
  struct Binding {
    const List* list = nullptr;
    size_t item = 0;
    uint64_t stamp = 1;  // Later ones have greater.
  };

  // term_evaluator.cc
  Term Apply(const Expr& expr);
  Term Constant(const Expr& expr);
  Bool AreEqual(const Term& a, const Term& b);
  Number Calculate(Op op, Number a, Number b);
  Number Fit(Number number);
  Term Displace(const Term& places, Number bytes);
  Term SetBits(const Expr& expr);
  Term Memory(const Expr& expr);

  // lists.cc
  Term ApplyToList(const Expr& expr);
  Term Reduce(const Expr& expr);
  Term Range(Number first, Number last);
  Term Element(const List& list, Number index);
  Bool Contains(const Term& list, const Term& item);
  Term Keep(List list);

  // inputs.cc
  Term Given(const Field& field, const std::string& path, const Term* record);
  Term GivenValue(const Field& field, const std::string& path);
  Term GivenItem(const Domain& domain, const std::string& path);
  Term NewRecord(RecordTerms record);
  Term Classes(const ArgumentTerms& argument);
  Term AbiValue(AbiFact fact);
  size_t WordsToPlace();
  const PlacementTerms& Place(AbiFact words);
  void AddWords(List& list, const PlacementTerms& placed, const std::vector<Term>& owners);

  Policy policy_;
  std::vector<std::pair<uint64_t, Answer>> answers_;  // With the latest stamp that each read.
  std::array<Binding, limits::kLoopDepth> loops_;
  uint64_t stamp_ = 1;
  size_t steps_ = 0;
  std::deque<List> lists_;
  std::deque<RecordTerms> records_;
  std::map<uint32_t, Answer> inputs_;
  std::optional<std::vector<GivenArgument>> given_arguments_;
  std::optional<Number> words_;
};

}  // namespace trampc::prove
