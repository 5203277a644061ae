// Finds what one expression reads, for survey.cc. It skips whatever the decided scalars cut off.
#pragma once

#include "compiler/check/survey.h"

namespace trampc {

// The input list that a loop runs over.
struct ListSource {
  uint32_t list = kNoIndex;
  bool of_words = false;
  bool is_packed = false;
  bool is_prefix = false;  // It is earlier(p).
  bool keeps_positions =
      true;  // An element's position follows from `filter` and the input's order.
  Conjunction filter;
};

class TermReader {
 public:
  TermReader(const Traits& traits, const std::vector<uint32_t>& choices, Evaluator& evaluator,
             Survey& survey);

  // The truth of a condition, if the scalars settle it.
  std::optional<bool> Known(ExprId id);
  bool IsKnownEmpty(ExprId list);
  // What is left of an `and`, `or` or `?:` that the scalars settle in part.
  ExprId Live(ExprId id);

  void Read(ExprId id, Dependence& dependence, uint8_t roles);
  void ReadOperand(ExprId id, bool is_accessed, Dependence& dependence, uint8_t roles);
  // These two note scalars as cosmetic, and need none decided.
  void ReadCosmetic(ExprId id);
  std::optional<bool> KnownCosmetic(ExprId id);
  void ReadSums(ExprId id);
  ListSource ReadList(ExprId id, Dependence& dependence, uint8_t roles);

  // The parts of a condition that read only the element of a loop.
  void SplitConjunction(ExprId id, bool is_negated, Conjunction& terms);
  ListUse& UseOf(uint32_t list) { return survey_.groups[GroupOf(spec_, list)].lists[list]; }
  void Bound(const std::string& what);

  std::array<ListSource, limits::kLoopDepth> loops;
  Conjunction guards;
  size_t element_reads = 0;
  bool has_read_result = false;
  Span span;

 private:
  bool IsScalar(ExprId id) const;
  std::optional<ElementTerm> AsElementTerm(ExprId id) const;
  bool Decide(ExprId id);
  void NoteScalar(uint32_t input);
  void Observe(ExprId id, Dependence& dependence, uint8_t roles);
  void ReadSum(ExprId id, int64_t ceiling);
  void ReadCounter(const ListSource& source, ElementTerm term, Dependence& dependence);
  void ReadReduction(ExprId id, Dependence& dependence, uint8_t roles);
  void ReadSizes(uint32_t first, uint32_t last, Dependence& dependence, uint8_t roles);

  const Spec& spec_;
  const Traits& traits_;
  const std::vector<uint32_t>& choices_;
  Evaluator& evaluator_;
  Survey& survey_;
  bool is_cosmetic_ = false;
  GroupUse* reading_ = nullptr;  // The group on whose behalf scalars are being read.
  size_t steps_ = 0;
};

// The slots that an operand may name.
std::set<uint32_t> SlotsIn(const Spec& spec, ExprId id);
// Is it never negative, whatever the inputs?
bool IsNatural(const Spec& spec, ExprId id);

}  // namespace trampc
