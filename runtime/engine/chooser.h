// Asks a request's `choose` how to hook one function.
#pragma once

#include "runtime/engine/link.h"
#include "runtime/find/signatures.h"

namespace trampc::runtime {

// Throws Failure if the answer is not valid.
tramp_choice Choose(const tramp_link& link, const Match& match, Signatures& signatures);

}  // namespace trampc::runtime
