// From the cases that showed faults to findings with small witnesses.
#pragma once

#include "compiler/check/evidence.h"

namespace trampc {

// In the order of the spec's lines, with one example for each waiver and check.
std::vector<Finding> ConfirmFaults(const Spec& spec, const Witnesses& witnesses);

}  // namespace trampc
