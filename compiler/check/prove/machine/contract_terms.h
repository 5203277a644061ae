// machine::Contract, for every case at once.
#pragma once

#include "compiler/check/prove/code/alarms.h"

namespace trampc::prove {

struct ContractTerms {
  ContractTerms(TermEvaluator& evaluator, const FrameTerms& frame, Alarms& alarms);

  Bool patch_site;
  Bool has_body;
  Number return_bytes;
  Number entry_alignment;
  Number call_alignment;
  Number body_alignment;
  Number red_zone;
  std::vector<Option> passes;
  std::vector<Option> shares;

  const PlacementTerms& arguments;
  const PlacementTerms& result;
  // For each word of the arguments: it is an integer of under 4 bytes, and that is signed.
  std::vector<std::pair<Bool, Bool>> narrow;
  Bool is_variadic;
  Number passed_stack_words;
};

}  // namespace trampc::prove
