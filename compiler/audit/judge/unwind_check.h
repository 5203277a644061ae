// Would an unwinder that follows .eh_frame find the caller from here?
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/audit/binary/unwind_table.h"
#include "compiler/machine/state.h"

namespace trampc::audit {

struct UnwindFault {
  Register reg = kNoRegister;  // Whose rule it is: rsp for the CFA, and rip for the return address.
  std::string message;
  bool is_certain = true;
};

// `state` is that before the instruction. The row has a return address. At a call, it must hold
// while the callee runs.
std::vector<UnwindFault> CheckUnwindRow(
    const UnwindRow& row, const machine::Contract& contract, const machine::State& state,
    bool is_call, const std::function<std::string(const machine::Word&)>& describe);

}  // namespace trampc::audit
