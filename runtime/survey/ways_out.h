// Where a function sends control, and whether it minds who called it. Addresses are the file's own.
#pragma once

#include <vector>

#include "runtime/survey/survey.h"

namespace trampc::runtime {

struct WayOut {
  uint64_t address = 0;
  bool is_slot = false;  // `address` is that of a word of the offset table, which has the target.
  bool is_call = false;
};

// Its calls and its jumps to other routines, as far as its code names them.
std::vector<WayOut> WaysOutOf(const Survey& survey, const Routine& routine);

// Whether it, or code that it jumps on to, reads its return address: as setjmp and dlsym do.
bool ReadsReturnAddress(const Survey& survey, const Routine& routine);

}  // namespace trampc::runtime
