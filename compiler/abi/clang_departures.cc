#include "compiler/abi/clang_departures.h"

#include <algorithm>

namespace trampc {

std::string ClangDeparture(const Signature& signature, CCompiler compiler, uint32_t taken) {
  if (!IsClang(compiler)) return "";
  const auto is_memory = [](const AbiValue& value) {
    return std::ranges::count(value.classes, AbiClass::kMemory) > 0;
  };
  int64_t generals = (is_memory(signature.result) ? 5 : 6) - int64_t{taken};  // Those still free.
  int64_t vectors = 8;
  uint64_t stack = 0;
  bool has_lost_r9 = false;
  int64_t uncounted_vectors = 0;
  for (size_t i = 0; i < signature.args.size(); ++i) {
    const AbiValue& value = signature.args[i];
    if (value.size == 0) continue;
    const int64_t integers = std::ranges::count(value.classes, AbiClass::kInteger);
    const int64_t floats = std::ranges::count(value.classes, AbiClass::kSse);
    // It leaves the register out of its count, and so misplaces what comes when they run out.
    if (value.classes == std::vector{AbiClass::kNoClass, AbiClass::kSse}) {
      return "clang miscounts the vector register of argument " + std::to_string(i + 1) +
             ", whose first word is only padding";
    }
    if (integers + floats > 0 && integers <= generals && floats <= vectors) {
      if (signature.variadic && value.size > 16) {
        return "clang passes argument " + std::to_string(i + 1) +
               ", a wide vector of a variadic function, on the stack and not in a register";
      }
      if (has_lost_r9 && integers > 0) {
        return "clang 18 and 19 do not pass argument " + std::to_string(i + 1) +
               " in r9, because a 128-bit integer before it did not fit there";
      }
      generals -= integers;
      vectors -= floats;
      uncounted_vectors += compiler == CCompiler::kClangBefore18 && !value.is_struct &&
                           !value.is_vector &&
                           std::ranges::count(value.classes, AbiClass::kSseUp) > 0;
      continue;
    }
    // It takes the registers to suffice, and splits the value between them and the stack.
    if (integers + floats == 2 && integers <= generals && floats <= vectors + uncounted_vectors &&
        integers + vectors > 0) {
      return "clang before 18 splits argument " + std::to_string(i + 1) +
             ", as it has not counted the register of a `__float128` before it";
    }
    const bool is_int128 = integers == 2 && !value.is_struct && value.align == 16;
    has_lost_r9 |= (compiler == CCompiler::kClang18 || compiler == CCompiler::kClang19) &&
                   is_int128 && generals == 1;
    // It is passed as two longs: split between r9 and the stack, or aligned to 8.
    if (compiler == CCompiler::kClangBefore18 && is_int128 && (generals == 1 || stack % 16 != 0)) {
      return "clang before 18 does not pass argument " + std::to_string(i + 1) +
             ", a 128-bit integer that the registers have no room for, where the ABI says";
    }
    const uint64_t align = std::max(value.align, 8U);
    stack = (stack + align - 1) / align * align + (uint64_t{value.size} + 7) / 8 * 8;
  }
  return "";
}

}  // namespace trampc
