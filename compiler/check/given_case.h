// Checks the cases that a user gives, in place of every configuration.
#pragma once

#include "compiler/check/check.h"
#include "compiler/check/examiner.h"

namespace trampc {

// Adds to the report whatever the case shows and no earlier one has. The spec must accept the case.
void CheckGivenCase(const Spec& spec, Examiner& examiner, const Case& input,
                    const CheckOptions& options, CheckReport& report);

}  // namespace trampc
