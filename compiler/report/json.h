// Frames and code for scripts. docs/reference/commands.md lists the fields.
#pragma once

#include <string>

#include "backend_x86/code.h"
#include "compiler/cases/case_json.h"
#include "compiler/instantiate/instance.h"

namespace trampc {

// With its line break. Text that is not UTF-8 gets replacement characters.
std::string JsonLine(const Json& object);

std::string FormatLayoutJson(const Spec& spec, const Frame& frame);
std::string FormatCodeJson(const Instance& instance, const Code& code);
std::string FormatRefusalJson(const Refusal& refusal);
std::string FormatSpecJson(const Spec& spec);

}  // namespace trampc
