// The outcome of `check`, for people and for scripts.
#pragma once

#include <string>

#include "compiler/check/check.h"

namespace trampc {

Diagnostic AsDiagnostic(const Spec& spec, const Finding& finding);

// `argument` is how the command line named the spec.
std::string FormatCheckText(const Spec& spec, const std::string& argument,
                            const CheckReport& report);
std::string FormatCheckJson(const Spec& spec, const std::string& argument,
                            const CheckReport& report);

// The same object for a spec that has an error before it can be checked.
std::string FormatCheckJson(const std::string& argument, const Diagnostic& error);

}  // namespace trampc
