// Reads a C prototype as people paste it from a header or from the kernel.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "compiler/abi/compiler.h"
#include "compiler/abi/signature.h"

namespace trampc {

namespace c_abi {
struct CType;
}

struct PrototypeOptions {
  // Whether dev_t, nlink_t, blkcnt_t and timer_t are glibc's types, not the kernel's.
  bool user_space = false;
  CCompiler compiler = CCompiler::kAny;
  // A type that is defined around the text, by its typedef name or by its keyword and tag; or null.
  std::function<const c_abi::CType*(const std::string&)> find_type;
};

// `text` declares one function, and any types that it needs. `origin` is the file named in
// locations. Throws InputError.
Signature ParsePrototype(std::string_view text, const std::string& origin,
                         const PrototypeOptions& options = {});

}  // namespace trampc
