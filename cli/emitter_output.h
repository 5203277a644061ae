// `emit --format emitter`.
#pragma once

#include <string>

#include "cli/command.h"
#include "compiler/spec/spec.h"

namespace trampc::cli {

// What the emitter's names begin with: --symbol, or else the default. Throws UsageError.
std::string EmitterPrefix(const Arguments& arguments);

std::string MakeEmitter(const Spec& spec, const Arguments& arguments);

}  // namespace trampc::cli
