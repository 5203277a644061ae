// Which wins: a name that a spec declares, or a register, mnemonic or function of that name.
//
// The names that the language has always had are reserved. Any other yields to a declaration, so
// that the language can grow. But a bundled file knows nothing of the spec that takes it in, and
// always means the built-in.
#pragma once

#include <string_view>

namespace trampc::resolve {

bool IsReservedRegister(std::string_view name);
bool IsReservedMnemonic(std::string_view name);

}  // namespace trampc::resolve
