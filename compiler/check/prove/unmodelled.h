// The parts of the language that have no meaning on terms. A spec that uses one gets no proof.
#pragma once

#include <optional>
#include <string>

#include "compiler/spec/spec.h"

namespace trampc::prove {

// The bound that names the first such part, if the spec has one.
std::optional<std::string> FindUnmodelledPart(const Spec& spec);

}  // namespace trampc::prove
