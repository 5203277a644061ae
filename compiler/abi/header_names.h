// Finds the names in preprocessed C: of files, of functions and of their parameters. It knows
// nothing of types, which the compiler is asked for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trampc::c_abi {

struct DeclaredFunction {
  std::string name;
  std::vector<std::string> parameters;  // Empty for one that has no name.
  bool is_own = false;                  // The header itself declares it, not one that it includes.
  bool is_static = false;
  // By their attributes, which no DWARF tells of.
  bool returns_twice = false;
  bool keeps_registers = false;
};

struct HeaderNames {
  std::vector<DeclaredFunction> functions;  // Each once. One that `typeof` declares may be none.
  std::vector<std::string> files;
  bool is_understood = false;  // It has line markers, and its brackets are all closed.
};

// `text` is what the preprocessor makes of a file whose only line includes the header.
HeaderNames FindHeaderNames(std::string_view text);

}  // namespace trampc::c_abi
