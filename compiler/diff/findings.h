// The findings of the checker that only one of two specs has.
#pragma once

#include <vector>

#include "compiler/check/check.h"
#include "compiler/diff/diff.h"

namespace trampc::diff {

FindingChange Describe(const Spec& spec, const Finding& finding, bool appears);

std::vector<FindingChange> CompareFindings(const Spec& shared, const Spec& before,
                                           const CheckReport& old_report, const Spec& after,
                                           const CheckReport& new_report);

}  // namespace trampc::diff
