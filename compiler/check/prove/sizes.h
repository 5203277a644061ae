// How large the cases that a spec allows can be, so that its lists are unrolled no further.
#pragma once

#include "compiler/check/prove/cases/term_evaluator.h"

namespace trampc::prove {

// `inputs` has the inputs of `spec`, and perhaps more. Throws OutOfEffort.
Sizes MeasureSizes(const Spec& spec, const Spec& inputs, bool heeds_assumptions,
                   const TermEvaluator::Policy& policy = {});

}  // namespace trampc::prove
