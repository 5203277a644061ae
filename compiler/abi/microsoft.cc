#include "compiler/abi/microsoft.h"

#include <algorithm>

namespace trampc {
namespace {

bool IsScalarOf(const AbiValue& value, AbiClass wanted) {
  return !value.is_struct && std::ranges::count(value.classes, wanted) > 0;
}

bool GccTakesForStruct(const AbiValue& value) {
  return value.is_vector ? value.size <= 8 : IsScalarOf(value, AbiClass::kSseUp);
}

// An empty struct, a `_Float16`, or a vector of one floating-point number.
bool HasNoRule(const AbiValue& value) {
  return value.is_struct   ? value.size == 0
         : value.is_vector ? value.size <= 8 && IsScalarOf(value, AbiClass::kMemory)
                           : value.size == 2 && IsScalarOf(value, AbiClass::kSse);
}

}  // namespace

std::string MicrosoftDeparture(const Signature& signature, CCompiler compiler) {
  const AbiValue& result = signature.result;
  const auto has = [&](const auto& is_of_kind) {
    return is_of_kind(result) || std::ranges::any_of(signature.args, is_of_kind);
  };
  if (has(HasNoRule)) {
    return "Microsoft's convention has no rule for an empty struct, a `_Float16` or a vector of "
           "one floating-point number";
  }
  const bool is_odd_result =
      IsScalarOf(result, AbiClass::kX87) || (result.is_vector && result.size > 16);
  if (compiler == CCompiler::kGcc || !(is_odd_result || has(GccTakesForStruct))) return "";
  return std::string("under `ms_abi`, gcc and clang do not agree on ") +
         (is_odd_result ? "how to return a `long double` or a wide vector"
                        : "how to pass a `__float128` or a vector of up to 8 bytes") +
         "; --compiler gcc takes gcc's way";
}

Signature AsMicrosoftPasses(Signature signature) {
  signature.result.is_struct |= GccTakesForStruct(signature.result);
  for (AbiValue& value : signature.args) value.is_struct |= GccTakesForStruct(value);
  return signature;
}

}  // namespace trampc
