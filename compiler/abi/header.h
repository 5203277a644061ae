// The functions of a C header, as the user's compiler sees them.
//
// The compiler preprocesses the header, where the names are found. It then compiles a *probe* that
// takes the address of each function. Its DWARF has the types, and its relocations the symbols.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/abi/signature.h"
#include "compiler/source/c_compiler.h"

namespace trampc {

struct HeaderFunction {
  Signature signature;   // If there is an obstacle, it has only the name.
  std::string obstacle;  // Why nothing can stand in for the function. It does not name it.
};

struct Header {
  std::vector<HeaderFunction> functions;  // In the order of their first declarations.
  std::vector<std::string> files;         // All that were read.
};

struct HeaderRequest {
  std::string path;  // Or a name on the include path.
  std::string flags;
  std::string usual_compiler = "cc";  // Unless $CC names one.
  // `is_own` says that the header itself declares it.
  std::function<bool(const std::string& name, bool is_own)> chooses;
};

// Throws InputError if the compiler rejects the header, and UsageError.
Header ReadHeader(const HeaderRequest& request);

// `arguments` names one source file, and is for a shell. Empty if the compiler rejects it.
std::vector<std::string> FilesIncludedBy(const std::string& arguments,
                                         const CompilerDirectory& directory);

}  // namespace trampc
