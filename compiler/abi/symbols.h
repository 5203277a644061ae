// What a function's symbol says of its source.
#pragma once

#include <string>
#include <string_view>

namespace trampc {

// Without a suffix that changes nothing but the name, as in `helper.lto_priv.0`.
std::string_view WithoutRenaming(std::string_view symbol);

// As C++ spells it, with its parameters. Any other symbol stays as it is.
std::string Demangle(std::string_view symbol);

// Without any anonymous namespace, ABI tag, or inline namespace of the standard library.
std::string WithoutDecorations(std::string name);

// The parts of `long shop::Box<int>::get<2>(int) const`, without decorations.
struct CxxName {
  std::string plain;        // shop::Box::get
  std::string in_instance;  // shop::Box<int>::get
  std::string templated;    // shop::Box<int>::get<2>
  std::string parameters;   // (int) const
};
// All empty unless the symbol is that of a C++ function; a thunk is none.
CxxName SplitCxxName(std::string_view symbol);

// The symbol of the function that a C++ thunk adjusts `this` for. Empty for any other symbol.
std::string TargetOfThunk(std::string_view symbol);

}  // namespace trampc
