// The symbols by which a trampoline in an object knows its function.
#pragma once

#include <string>

#include "cli/case_source.h"
#include "compiler/audit/binary/stub.h"

namespace trampc::cli {

// The first of type `code(original)`, or kNoIndex.
uint32_t FindBodyInput(const Spec& spec);
// Makes `symbol` that input, unless the case gives another.
void NameBody(const Spec& spec, const std::string& symbol, Case& input);

// Of the string that holds the function's name.
std::string NameSymbolOf(const GivenCase& given);
// Makes that the address input that is spelled "&NAME", unless the case gives another.
void PointAtName(const Spec& spec, const GivenCase& given, Case& input);
// The case, with that done if the stub's file has such a string.
Case WithNameOf(const audit::Stub& stub, const Spec& spec, const GivenCase& given);

}  // namespace trampc::cli
