// The frame of every case at once, and what LayOutFrame and CheckFrame would find wrong with it.
#pragma once

#include "compiler/check/prove/code/alarms.h"

namespace trampc::prove {

FrameTerms LayOutFrame(TermEvaluator& evaluator, Alarms& alarms);
void CheckFrame(const Spec& spec, const FrameTerms& frame, Number return_bytes, Alarms& alarms);

}  // namespace trampc::prove
