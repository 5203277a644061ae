// Turns --signature, --hooks and --set into the JSON object that a case file would hold.
#pragma once

#include <string_view>

#include "compiler/abi/signature.h"
#include "compiler/cases/case_json.h"

namespace trampc {

// Each throws UsageError if the spec has no such input, and InputError for malformed text.
void ApplySignature(const Spec& spec, const Signature& signature, Json& object);
void ApplyHooks(const Spec& spec, std::string_view hooks, Json& object);
void ApplyAssignment(const Spec& spec, std::string_view assignment, Json& object);

}  // namespace trampc
