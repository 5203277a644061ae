// What can be told of a spec's expressions and statements without knowing any input.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "compiler/check/vocabulary.h"
#include "compiler/spec/spec.h"

namespace trampc {

// Lists are summarised in two groups, which the plan keeps apart as far as it can.
enum Group : uint8_t { kSignature, kHooks, kGroups };

struct ExprTraits {
  uint8_t groups = 0;              // A bit for each group whose lists it reads.
  uint16_t positional_levels = 0;  // The loops of whose element it asks where that stands.
  bool reads_result = false;
  bool reads_other_scalar = false;
  bool may_fault = false;
  const Field* sampled = nullptr;  // It computes with this, which has too many values to try.
};

struct Traits {
  explicit Traits(const Spec& spec);

  std::optional<Foreign> foreign;  // If there is one, no statement is taken to be inert.
  std::vector<bool> is_preamble;
  std::vector<ExprTraits> exprs;
  std::set<const Field*> read_fields;                  // Inputs too.
  std::map<const Field*, std::set<int64_t>> compared;  // The constants that each is compared with.
  std::set<int64_t> integers;                          // Every integer constant.
  std::vector<ExprId> result_terms;                    // The largest that read only the result.

  // By statement. An inert one changes nothing that the machine tracks. A cosmetic one is inert,
  // or is an `if` whose branches differ only in inert statements.
  std::vector<bool> is_inert;
  std::vector<bool> is_cosmetic;
  // By bit field: every literal in the code gives it the same value, which reads only the
  // signature.
  std::vector<bool> is_uniform;
};

inline constexpr int64_t kMostIntegersTried = 256;

Group GroupOf(const Spec& spec, uint32_t list_input);
// The input or record field that the expression is, or null.
const Field* FieldOf(const Spec& spec, ExprId id);
bool IsTooWideToTry(const Domain& domain);

// Does it touch nothing but its operands, write none but the first, and read no flag?
bool IsSelfContained(const Action& action);

}  // namespace trampc
