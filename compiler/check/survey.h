// What a spec still asks of its lists once the scalar inputs that it reads are decided.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compiler/check/candidates.h"
#include "compiler/instantiate/evaluator.h"

namespace trampc {

// An expression of one element and of nothing else in its list.
struct ElementTerm {
  ExprId expr = kNoExpr;
  uint8_t level = 0;
  bool of_word = false;  // The loop runs over words, and the term reads their argument.
  bool is_negated = false;

  auto operator<=>(const ElementTerm&) const = default;
};
using Conjunction = std::vector<ElementTerm>;

// A running total that an element reads, as index(p) or as a sum over earlier(p).
struct Counter {
  Conjunction filter;
  ElementTerm term;  // With no expression, each element counts 1.

  auto operator<=>(const Counter&) const = default;
};

struct ListUse {
  std::map<ElementTerm, bool> terms;  // True if code reads it, and not only a sum.

  std::map<ExprId, int64_t> sums;  // Each with the value above which none is told apart.
  std::set<Counter> counters;
  std::set<Conjunction> reads_counters_when;
  std::set<Conjunction> loop_filters;
  std::vector<ExprId>
      ceilings;  // Requirements that a longer list cannot meet if a shorter does not.

  auto operator<=>(const ListUse&) const = default;
};

// The lengths of these lists add up to at most `most`.
struct LengthLimit {
  std::vector<uint32_t> lists;
  int64_t most = 0;

  auto operator<=>(const LengthLimit&) const = default;
};

std::optional<LengthLimit> AsLengthLimit(const Spec& spec, ExprId rule);

// Equal uses get one plan.
struct GroupUse {
  enum Role : uint8_t { kSeen = 1, kSteersCode = 2, kShapesFrame = 4 };

  std::map<uint32_t, ListUse> lists;       // By input.
  std::map<ExprId, uint8_t> observations;  // The largest expressions that read only these lists.
  std::vector<ExprId> requirements;
  std::vector<LengthLimit> length_limits;
  std::map<uint32_t, uint32_t> scalars;  // The choice for each scalar that the above read.

  auto operator<=>(const GroupUse&) const = default;
};

// What of the lists decides whether something is generated, and with which operands.
struct Dependence {
  std::array<std::set<ExprId>, kGroups> observations;
  std::array<bool, kGroups> on_element = {};

  bool on(Group group) const { return on_element[group] || !observations[group].empty(); }
};

struct Site {
  uint32_t statement = kNoIndex;  // kNoIndex for a slot, a setting or a rule.
  Dependence dependence;
  bool is_claim = false;
  bool concerns_everything = false;  // For a setting of `caller`.
  bool hooks_come_first =
      true;                  // Whatever asks of the hooks encloses whatever asks of the signature.
  uint32_t list = kNoIndex;  // For a loop over an input.
  bool is_packed = false;    // For a loop over words.
  bool tells_elements_apart = false;  // For a loop: by more than their positions.
};

struct Survey {
  bool is_refused = false;
  std::set<uint32_t> scalars;           // Those that can change what the machine sees.
  std::set<uint32_t> cosmetic_scalars;  // Those that can change only the encoding.
  bool steers_by_result = false;
  std::array<GroupUse, kGroups> groups;
  std::vector<ExprId> mixed_requirements;
  std::set<ExprId> uniform_terms;
  std::vector<Site> sites;  // Statements come in their order.
  Bounds bounds;
};

// An expression that faults counts as a value of its own, so that some case runs into the fault.
int64_t TryNumber(Evaluator& evaluator, ExprId id);

// Thrown for a scalar that must be decided first.
struct Undecided {
  uint32_t input;
};

// `choices` has, for each decided input, the index of its candidate, and otherwise kNoIndex. The
// evaluator has been started on a case with those values.
Survey SurveySpec(const Traits& traits, const std::vector<uint32_t>& choices, Evaluator& evaluator);

}  // namespace trampc
