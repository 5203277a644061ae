// Is everything where it can be? The encoder adds displacements, jump range and code size.
#pragma once

#include "compiler/instantiate/frame.h"
#include "compiler/machine/contract.h"
#include "compiler/machine/fault.h"
#include "compiler/spec/spec.h"

namespace trampc {

void CheckBitFields(const Spec& spec, Faults& faults);
void CheckFrame(const Spec& spec, const Frame& frame, const machine::Contract& contract,
                Faults& faults);

}  // namespace trampc
