// Every case of a small spec, by brute force. It shares nothing with the search or the prover.
#pragma once

#include "compiler/instantiate/case.h"
#include "tests/prove/random_spec.h"

namespace trampc::testing {

// Each address is a symbol of its own and, if that makes a `mov.got` longer, a number too. An input
// is also left to its default, unless that is a constant. Cases that the spec refuses are included.
std::vector<Case> AllCases(const Spec& spec, const SignatureKinds& signatures);

// As a record of the built-in type Argument.
Value MakeArgument(const Spec& spec, const AbiValue& type, Case& storage);

}  // namespace trampc::testing
