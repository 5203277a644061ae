// The tracer's two raw hooks. The attach cookie of each is the offset of its Function, or 0.
#pragma once

#include <cstdint>

namespace trampc::tracelog {

int LogCall(uint64_t* ctx);
int AddToTotals(uint64_t* ctx);

}  // namespace trampc::tracelog
