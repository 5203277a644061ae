// The functions of a command line: --signature, --signatures, --header, or --function with --types.
#pragma once

#include <functional>

#include "cli/command.h"
#include "compiler/abi/signature.h"
#include "compiler/spec/spec.h"

namespace trampc::cli {

bool GivesSignatures(const Arguments& arguments);
bool GivesManySignatures(const Arguments& arguments);

void ForEachSignature(const Spec& spec, const Arguments& arguments,
                      const std::function<void(const Signature&)>& visit);

}  // namespace trampc::cli
