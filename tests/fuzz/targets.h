// Each hands bytes to one reader of users' text, and takes what it accepts on to machine code.
// It returns whether they were accepted. Any exception, crash or hang is a bug.
#pragma once

#include <string_view>

namespace trampc::testing {

bool FuzzSpec(std::string_view text);
bool FuzzPrototype(std::string_view text);
bool FuzzHooks(std::string_view text);
bool FuzzCases(std::string_view text);

}  // namespace trampc::testing
