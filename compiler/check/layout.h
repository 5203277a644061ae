// Is everything where it can be? The encoder adds displacements, jump range and code size.
#pragma once

#include "compiler/instantiate/frame.h"
#include "compiler/machine/fault.h"
#include "compiler/spec/spec.h"

namespace trampc {

void CheckBitFields(const Spec& spec, Faults& faults);
// `return_bytes` are those of the return addresses that lie above the frame.
void CheckFrame(const Spec& spec, const Frame& frame, int64_t return_bytes, Faults& faults);

}  // namespace trampc
