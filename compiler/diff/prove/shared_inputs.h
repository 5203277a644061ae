// How two specs read the inputs of one case, on terms.
#pragma once

#include <map>

#include "compiler/check/prove/cases/term_evaluator.h"

namespace trampc::prove {

class SharedInputs {
 public:
  // `joint` has the inputs of both. Cases keep to the ranges of `lead`.
  SharedInputs(const Spec& joint, const Spec& lead, const Spec& other);

  // For either spec. A default is worked out unless the two have the same one, and it does not
  // matter.
  TermEvaluator::Policy Policy(const Spec& reader);
  // The cases that give something that only `other` has, of what has been read so far.
  Bool UseNewInputs(Unknowns& unknowns) const;

  Spec spec;
  const Field* narrower = nullptr;  // One of which `other` refuses some value, or needs one.
  std::vector<const Field*> wider;  // Fields of its records that take more values than in `lead`.

 private:
  void Pair(std::vector<Field>& fields, const std::vector<Field>& leads,
            const std::vector<Field>& others, bool is_record);
  void CompareRanges(const Field& was, const Field& now, bool is_record);
  bool HaveSameDefault(const Field& was, const Field& now);
  bool AreSame(ExprId was, ExprId now);

  const Spec& lead_;
  const Spec& other_;
  const Defaults lead_defaults_{lead_};
  const Defaults other_defaults_{other_};
  std::map<const Field*, const Field*> twins_;  // Both ways.
  std::map<std::pair<ExprId, ExprId>, bool> are_same_;
  std::set<std::string> new_paths_;
};

}  // namespace trampc::prove
