// Where a routine sends control. Addresses are the file's own.
#pragma once

#include <functional>
#include <vector>

#include "runtime/survey/step.h"
#include "runtime/survey/survey.h"

namespace trampc::runtime {

struct WayOut {
  uint64_t from = 0;
  uint64_t address = 0;
  bool is_slot = false;  // `address` is that of a word of the offset table, which has the target.
  bool is_call = false;
};

// Its calls and its jumps to other routines, as far as its code names them. `look` sees each
// instruction on the way.
std::vector<WayOut> WaysOutOf(const Survey& survey, const Routine& routine,
                              const std::function<void(const Step&)>& look = {});

}  // namespace trampc::runtime
