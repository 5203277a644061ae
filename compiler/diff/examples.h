// From a case that shows a difference to a witness that a reader can use.
#pragma once

#include <functional>

#include "compiler/diff/comparer.h"
#include "compiler/diff/instructions.h"
#include "compiler/diff/struct_views.h"

namespace trampc::diff {

using CaseTest = std::function<bool(const Case&)>;

// As JSON and as options. Defaults are written out unless the difference lies in them.
Example WriteCase(const Spec& shared, const Case& input, const CaseTest& still_shows);
Example WriteAccess(const Spec& shared, const AccessDifference& access);

// Adds what each spec makes of the comparer's last case.
InstructionDiff ShowOutcomes(Comparer& comparer, Example& example);

}  // namespace trampc::diff
