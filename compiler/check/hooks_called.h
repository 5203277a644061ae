// Is every hook of a case called on some path?
#pragma once

#include <span>

#include "compiler/instantiate/instance.h"
#include "compiler/machine/fault.h"
#include "compiler/machine/program.h"

namespace trampc {

void CheckHooksAreCalled(const Instance& instance, std::span<const machine::Address> reached,
                         Faults& faults);

}  // namespace trampc
