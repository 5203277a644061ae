// Reads a C prototype as people paste it from a header or from the kernel.
#pragma once

#include <string>
#include <string_view>

#include "compiler/abi/compiler.h"
#include "compiler/abi/signature.h"

namespace trampc {

struct PrototypeOptions {
  // Whether dev_t, nlink_t, blkcnt_t and timer_t are glibc's types, not the kernel's.
  bool user_space = false;
  CCompiler compiler = CCompiler::kAny;
};

// `text` declares one function, and any types that it needs. `origin` is the file named in
// locations. Throws InputError.
Signature ParsePrototype(std::string_view text, const std::string& origin,
                         const PrototypeOptions& options = {});

}  // namespace trampc
