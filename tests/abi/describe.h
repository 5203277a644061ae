// Signatures as short text that a test can state.
#pragma once

#include <string>

#include "compiler/abi/signature.h"

namespace trampc::testing {

// The size, `s` if signed, `r` for a struct or `u` for a union, then a letter per class: "16r:IF".
inline std::string Describe(const AbiValue& value) {
  std::string text = std::to_string(value.size) + (value.is_signed ? "s" : "") +
                     (value.is_union    ? "u"
                      : value.is_struct ? "r"
                                        : "");
  if (!value.classes.empty()) text += ':';
  for (const AbiClass c : value.classes) text += "-IF^XxCM"[static_cast<int>(c)];
  return text;
}

inline std::string Describe(const Signature& signature) {
  std::string args;
  for (const AbiValue& arg : signature.args) args += (args.empty() ? "" : " ") + Describe(arg);
  return Describe(signature.result) + " (" + args + (signature.variadic ? " ...)" : ")");
}

}  // namespace trampc::testing
